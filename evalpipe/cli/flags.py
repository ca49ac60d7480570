"""The arguments and flags that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Language(StrEnum):
    en = "en"
    ko = "ko"


ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML config.")]
RunDir = Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A run folder.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a config key; may be repeated."),
]
Formats = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="LIST", help="Any of json,html,pdf,md,junit. Default: html,pdf."
    ),
]
RankBy = Annotated[
    str | None, typer.Option(metavar="NAME", help="Rank by this. Default: the main metric.")
]
OtherLanguage = Annotated[Language | None, typer.Option(help="Default: the run's own.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Threads. Default: one a core."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="tcp://HOST:PORT", help="Send per-image work to this Dask cluster."),
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")]
Strict = Annotated[
    bool,
    typer.Option(
        "--strict/--no-strict",
        help="Exit with status 1 on an open doubt. Under criteria, a doubt always does.",
    ),
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace what an earlier command wrote there.")
]
