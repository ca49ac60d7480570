"""Intervals, paired tests, slices and criteria. Nothing here knows any task."""
