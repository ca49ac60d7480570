"""The run folder: reading it, writing it safely, and signing it."""
