"""The command line: flags and printing. The work is in api/."""

from evalpipe.cli.app import main

__all__ = ["main"]
