"""What `init` builds a config with. Each task makes its own guesses."""
