"""Joins sources to each other: their classes, their samples and their images."""
