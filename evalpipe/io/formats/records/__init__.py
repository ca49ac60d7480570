"""Reads JSON of any layout as a table. `records` selects the rows, and `columns` their values."""
