"""The checks that `verify` makes."""
