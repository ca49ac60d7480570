"""Regression: one predicted number per sample."""
