"""A page that shows every sample of a run, from a folder on disk."""
