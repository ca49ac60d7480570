"""The commands and their flags."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from evalpipe.cli import flags
from evalpipe.cli.process import cannot_print, discard_output, prepare_process
from evalpipe.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


class SchemaKind(StrEnum):
    config = "config"
    results = "results"


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"evalpipe {__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Evaluate classification and vision models from a YAML file.

    \b
    Examples:
      evalpipe init truth.csv predictions.csv
      evalpipe run evalpipe.yaml
      evalpipe verify reports/evalpipe/20260301T093000Z-1a2b3c4d

    \b
    Exit status:
      0  done, and any criteria pass
      1  the verdict is fail or inconclusive, a doubt is open, or verify finds a difference
      2  bad config or input, or verify cannot recompute
      3  the machine lacks something
      4  an internal error
    """


def _limit_threads(jobs: int | None) -> None:
    if jobs is not None:
        os.environ.setdefault("POLARS_MAX_THREADS", str(jobs))


@app.command()
def run(
    configs: Annotated[list[Path], typer.Argument(metavar="CONFIG...", help="YAML configs.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder; for several configs, their parent."),
    ] = None,
    formats: flags.Formats = None,
    overrides: flags.Overrides = None,
    sign: Annotated[
        Path | None,
        typer.Option(
            metavar="KEY.p12",
            help="Sign the PDF. The passphrase comes from EVALPIPE_SIGN_PASSPHRASE or a prompt.",
        ),
    ] = None,
    force: flags.Force = False,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    quiet: flags.Quiet = False,
    strict: flags.Strict = True,
) -> None:
    """Evaluate, and write a run folder with the reports.

    \b
    Examples:
      evalpipe run evalpipe.yaml
      evalpipe run coco.yaml --set predictions=epoch12.json --format json,md
      evalpipe run evalpipe.yaml --set report.language=ko --sign lab.p12
    """
    _limit_threads(jobs)
    from evalpipe.cli.console import finish
    from evalpipe.cli.running import RunOptions, run_configs

    changes = [*(overrides or []), *([f"report.formats=[{formats}]"] if formats else [])]
    options = RunOptions(out, changes, force, sign, jobs, scheduler, quiet, strict)
    finish(lambda: run_configs(configs, options))


@app.command()
def check(
    config: flags.ConfigFile,
    overrides: flags.Overrides = None,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    quiet: flags.Quiet = False,
    strict: flags.Strict = True,
) -> None:
    """Check a config and its inputs, and write nothing.

    \b
    Example:
      evalpipe check evalpipe.yaml
    """
    _limit_threads(jobs)
    from evalpipe.cli import actions

    actions.finish(lambda: actions.check(config, overrides or [], jobs, scheduler, quiet, strict))


@app.command()
def verify(
    run_dir: Annotated[
        Path, typer.Argument(metavar="RUN_DIR", help="A run folder, or its report.pdf alone.")
    ],
    data_root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the inputs are, if they have moved.")
    ] = None,
    jobs: flags.Jobs = None,
    scheduler: flags.Scheduler = None,
    quiet: flags.Quiet = False,
) -> None:
    """Check a run's files and signature, and recompute its results.

    \b
    Examples:
      evalpipe verify received/run --data-root received/data
      evalpipe verify report.pdf --data-root received/data
    """
    _limit_threads(jobs)
    from evalpipe.cli import actions

    actions.finish(lambda: actions.verify(run_dir, data_root, jobs, scheduler, quiet))


@app.command()
def render(
    run_dir: flags.RunDir,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: RUN_DIR-<language>, beside it.")
    ] = None,
    language: flags.OtherLanguage = None,
    template: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Templates that extend the built-in ones.")
    ] = None,
    formats: flags.Formats = None,
    force: flags.Force = False,
    quiet: flags.Quiet = False,
) -> None:
    """Make a run's report again, leaving the issued one untouched.

    \b
    Example:
      evalpipe render RUN_DIR --language ko
    """
    from evalpipe.cli import actions

    actions.finish(lambda: actions.render(run_dir, out, formats, language, template, force, quiet))


@app.command()
def compare(
    run_dirs: Annotated[list[Path], typer.Argument(metavar="RUN_DIR...", help="Run folders.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: reports/leaderboard/<time>.")
    ] = None,
    metric: flags.RankBy = None,
    language: Annotated[flags.Language, typer.Option(help="Of the page.")] = flags.Language.en,
    force: flags.Force = False,
    quiet: flags.Quiet = False,
    strict: flags.Strict = True,
) -> None:
    """Rank finished runs on the same truth, with paired differences.

    \b
    Example:
      evalpipe compare runs/v1 runs/v2 runs/v3 --metric map50
    """
    from evalpipe.cli import actions

    actions.finish(lambda: actions.compare(run_dirs, out, metric, language, force, quiet, strict))


@app.command()
def sweep(
    config: flags.ConfigFile,
    predictions: Annotated[
        list[str], typer.Argument(metavar="PREDICTIONS...", help="Each checkpoint's output.")
    ],
    metric: flags.RankBy = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: reports/sweep/<time>.")
    ] = None,
    overrides: flags.Overrides = None,
    force: flags.Force = False,
    jobs: flags.Jobs = None,
    quiet: flags.Quiet = False,
    strict: flags.Strict = True,
) -> None:
    """Score many checkpoints against one truth, and show the trend and the best.

    \b
    Example:
      evalpipe sweep coco.yaml runs/epoch*/results.json --metric map50
    """
    _limit_threads(jobs)
    from evalpipe.cli.console import finish
    from evalpipe.parallel.executor import usable_cores
    from evalpipe.parallel.processes import processes_ready

    def work() -> int:
        workers = min(jobs or usable_cores(), len(predictions))
        with processes_ready(workers, "evalpipe.api.sweep"):
            from evalpipe.cli.sweeping import run_sweep

            return run_sweep(
                config, predictions, metric, out, overrides or [], force, jobs, quiet, strict
            )

    finish(work)


@app.command()
def explore(
    run_dir: flags.RunDir,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: RUN_DIR-explorer, beside it.")
    ] = None,
    data_root: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where the config's paths start, if the inputs have moved."
        ),
    ] = None,
    thumbnails: Annotated[
        int, typer.Option(min=0, metavar="N", help="Picture this many samples, worst first.")
    ] = 1000,
    language: flags.OtherLanguage = None,
    force: flags.Force = False,
    jobs: flags.Jobs = None,
    quiet: flags.Quiet = False,
) -> None:
    """Write a page that shows every sample of a run, and the labels that may be wrong.

    \b
    Example:
      evalpipe explore RUN_DIR --out explorer
    """
    from evalpipe.api.explore import ExploreOptions
    from evalpipe.cli.console import finish
    from evalpipe.cli.exploring import explore_run

    options = ExploreOptions(thumbnails, out, data_root, language and str(language), force)
    finish(lambda: explore_run(run_dir, options, jobs, quiet))


@app.command()
def init(
    truth: Annotated[
        str | None, typer.Argument(metavar="[TRUTH]", help="A file, folder, pattern or URL.")
    ] = None,
    predictions: Annotated[
        str | None, typer.Argument(metavar="[PREDICTIONS]", help="Default: the same file.")
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="binary, multiclass, multilabel, detection, rotated_detection, keypoints, "
            "segmentation, instance_segmentation or panoptic.",
        ),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of the files that are not UTF-8, such as cp949."),
    ] = None,
    force: flags.Force = False,
    quiet: flags.Quiet = False,
) -> None:
    """Write evalpipe.yaml for your files, or copy a working example.

    \b
    Examples:
      evalpipe init labels.csv scores.csv
      evalpipe init --task detection
    """
    from evalpipe.cli import actions

    actions.finish(lambda: actions.init(truth, predictions, task, force, quiet, encoding))


@app.command()
def benchmarks() -> None:
    """List the standard benchmarks that a config can extend.

    \b
    Example, in a config:
      extends: coco-val2017@1
    """
    from evalpipe.cli import actions

    actions.finish(actions.benchmarks)


@app.command()
def schema(
    kind: Annotated[SchemaKind, typer.Argument(help="Which file to describe.")] = SchemaKind.config,
) -> None:
    """Print the JSON Schema of configs, or of results.json.

    \b
    Examples:
      evalpipe schema > evalpipe.schema.json
      evalpipe schema results
    """
    from evalpipe.api.schema import schema_text

    typer.echo(schema_text(kind), nl=False)


def main() -> None:
    prepare_process()
    try:
        app(prog_name="evalpipe")
    except OSError as error:  # from printing the help, the version or a schema
        from evalpipe.cli.console import MACHINE_LACKS, say_error

        discard_output(sys.stdout)
        say_error(str(cannot_print(error)))
        sys.exit(MACHINE_LACKS)
