"""Builds each section of the report as frozen data."""
