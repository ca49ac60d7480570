"""Any JSON as a table: `records` leads to the rows, and `columns` to the values of each."""
