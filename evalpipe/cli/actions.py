"""The commands other than `run`: each calls its work, prints, and gives the exit status."""

from pathlib import Path
from typing import get_args

from evalpipe.cli.console import BAD_INPUT, CRITERIA_NOT_MET, finish, progress, say, say_lines, warn
from evalpipe.cli.summaries import (
    print_accounting,
    print_findings,
    print_inputs,
    print_leaderboard,
    print_open_doubts,
    print_table,
)
from evalpipe.config.accept import accept_key
from evalpipe.config.loading import shipped_benchmarks
from evalpipe.config.paths import for_display
from evalpipe.config.report import OutputFormat
from evalpipe.config.values import as_keyword
from evalpipe.config.yaml_text import read_yaml
from evalpipe.model.errors import InputError, nearest, try_each
from evalpipe.parallel.executor import executor_for
from evalpipe.registry import TASKS

__all__ = ["benchmarks", "check", "compare", "finish", "init", "render", "verify"]


def check(
    config: Path,
    overrides: list[str],
    jobs: int | None,
    scheduler: str | None,
    quiet: bool,
    strict: bool,
) -> int:
    from evalpipe.api import run
    from evalpipe.api.opening import open_config

    loaded = open_config(config, overrides)
    with progress(quiet) as report:
        evaluation = run.check(loaded, executor_for(jobs, scheduler, report))
    findings = evaluation.job.findings.ordered()
    print_findings(findings, notes=not quiet)
    if not quiet:
        print_open_doubts(findings)
        print_accounting(loaded.settings.name or "", loaded.settings.task, evaluation.accounting)
        print_inputs(evaluation.job.store.inputs())
        counts = {**evaluation.accounting.counts, "classes": len(evaluation.evidence.classes)}
        print_table(
            [[key.replace("_", " "), f"{n:,}"] for key, n in counts.items() if n], right=[1]
        )
        warnings = sum(finding.level == "warning" for finding in findings)
        say(f"The inputs can be scored. Warnings: {warnings}.")
    doubts_stop = strict or loaded.settings.required_criteria
    return CRITERIA_NOT_MET if doubts_stop and any(f.is_open_doubt for f in findings) else 0


def verify(
    run_dir: Path, data_root: Path | None, jobs: int | None, scheduler: str | None, quiet: bool
) -> int:
    from evalpipe.api.verify import verify_with
    from evalpipe.cli.verifying import print_verification

    with progress(quiet) as report:
        found = verify_with(run_dir, data_root, executor_for(jobs, scheduler, report))
    print_verification(found, quiet)
    return CRITERIA_NOT_MET if found.differences else BAD_INPUT if found.unchecked else 0


def render(
    run_dir: Path,
    out: Path | None,
    formats: str | None,
    language: str | None,
    template: Path | None,
    force: bool,
    quiet: bool,
) -> int:
    from evalpipe.api.render import render_again

    names = [
        _choice("--format", name, get_args(OutputFormat))
        for name in (formats or "html,pdf").split(",")
    ]
    folder, rendered = render_again(
        run_dir, out, names, language and str(language), template, force
    )
    for warning in rendered.warnings:
        warn(warning)
    if not quiet:
        say(f"Rendered to {for_display(folder)}")
    if rendered.lacking:
        raise rendered.lacking
    return 0


def compare(
    run_dirs: list[Path],
    out: Path | None,
    metric: str | None,
    language: str,
    force: bool,
    quiet: bool,
    strict: bool,
) -> int:
    from evalpipe.api import compare as comparing
    from evalpipe.report.leaderboard import leaderboard_files
    from evalpipe.runs.folder.manifest import stamp, time_of_issue
    from evalpipe.runs.folder.run_folder import RunFolder
    from evalpipe.runs.folder.staging import OutputFolder
    from evalpipe.runs.folder.targets import input_paths, unused

    out = out or unused(Path("reports", "leaderboard", stamp(time_of_issue())))
    names = [f"leaderboard.{kind}" for kind in ("html", "csv", "json")]
    runs = try_each(RunFolder.open, run_dirs)
    folder = OutputFolder(out, names, force, [p for run in runs for p in input_paths(run.config)])
    with progress(quiet) as report:
        board = comparing.compare(run_dirs, metric, executor_for(None, None, report))
    folder.write(leaderboard_files(board, str(language)))
    for standing in board.runs:
        for doubt in standing.doubts:
            warn(f"{standing.name}: a doubt [{accept_key(doubt)}]: {doubt.message}")
    if not quiet:
        print_leaderboard(board)
        say(f"\nLeaderboard: {for_display(out / 'leaderboard.html')}")
    return CRITERIA_NOT_MET if strict and any(run.doubts for run in board.runs) else 0


def init(
    truth: str | Path | None,
    predictions: str | Path | None,
    task: str | None,
    force: bool,
    quiet: bool,
    encoding: str | None = None,
) -> int:
    from evalpipe.api.init import CONFIG_FILE, copy_example, write_config

    task = None if task is None else _choice("--task", task, tuple(TASKS))
    next_step = f"Next: evalpipe run {CONFIG_FILE}"
    if truth is None:
        copy_example(task or "binary", force)
        lines = [f"Wrote {CONFIG_FILE} and its data: the {task or 'binary'} example."]
    else:
        draft = write_config(truth, predictions or truth, task, force, encoding)
        lines = [f"Wrote {CONFIG_FILE} for the task {draft.task}."]
        lines += [f"  guessed {key}: {why}" for key, why in draft.guesses.items()]
        if draft.open_question:
            warn(f"{CONFIG_FILE} needs one more thing from you.")
            say_lines(draft.open_question.split("\n"), "yellow", err=True)
            next_step = f"It cannot run yet. Mend that, then: evalpipe check {CONFIG_FILE}"
    if not quiet:
        say_lines([*lines, next_step])
    return 0


def benchmarks() -> int:
    rows = [["benchmark", "task", "samples", "split"]]
    for name, path in shipped_benchmarks().items():
        tree = read_yaml(path, name).tree
        info = tree["benchmark"]
        rows.append(
            [
                f"{name}@{info['version']}",
                tree["task"],
                f"{int(info['samples']):,}" if "samples" in info else "any",
                info["description"],
            ]
        )
    print_table(rows, right=[2])
    return 0


def _choice(flag: str, text: str, choices: tuple[str, ...]) -> str:
    word = str(as_keyword(text))
    if word not in choices:
        raise InputError(flag, f"'{text}' is not one of its values", nearest(text, choices))
    return word
