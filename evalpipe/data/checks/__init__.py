"""Checks on the joined data that any task can use. Each file's name says what it looks for."""
