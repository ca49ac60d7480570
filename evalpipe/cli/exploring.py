"""`evalpipe explore`."""

from pathlib import Path

from evalpipe.api.explore import ExploreOptions, explore
from evalpipe.cli.console import progress, say, warn
from evalpipe.config.paths import for_display
from evalpipe.parallel.executor import Executor


def explore_run(run_dir: Path, options: ExploreOptions, jobs: int | None, quiet: bool) -> int:
    with progress(quiet) as report:
        made = explore(run_dir, options, Executor(jobs, report))
    for warning in made.warnings:
        warn(warning)
    if not quiet:
        if 0 < made.pictured < made.samples and made.samples > options.thumbnails:
            say(
                f"Pictured the worst {made.pictured:,} of {made.samples:,}; --thumbnails adds more."
            )
        say(f"Explorer: {for_display(made.page)}")
    return 0
