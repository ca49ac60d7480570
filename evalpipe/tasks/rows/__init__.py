"""What the tasks with one row per sample share: binary, multi-class and multi-label."""
