"""Measurements that need no truth, such as latency, read from a log."""
