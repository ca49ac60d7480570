"""What ships beside the code: templates, configs, wording, fonts and colours."""
