"""The command line. Each command imports what it needs, so that `--help` is quick."""

from evalpipe.cli.app import main

__all__ = ["main"]
