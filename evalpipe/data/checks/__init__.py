"""Checks on the joined data that any task can use."""
