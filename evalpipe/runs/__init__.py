"""Runs an evaluation from its config to its results, and stores and verifies run folders."""
