"""What the tasks with a row a sample share: binary, multi-class and multi-label."""
