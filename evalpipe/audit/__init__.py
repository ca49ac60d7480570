"""Run folders, and the means to check them."""
