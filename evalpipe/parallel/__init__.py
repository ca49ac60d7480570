"""Threads, worker processes and Dask."""
