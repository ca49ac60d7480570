"""`init`: writes a config for the user's files, or copies a working example."""

from pathlib import Path

from evalpipe.api.init_files import CONFIG_FILE, refuse_existing, write_project
from evalpipe.api.opening import open_config
from evalpipe.api.run import check
from evalpipe.api.schema import SCHEMA_LINE
from evalpipe.config.paths import anchored, map_paths
from evalpipe.config.yaml_text import read_yaml
from evalpipe.init.nearby_files import is_utf8
from evalpipe.init.proposal import ConfigProposal, relative
from evalpipe.io.storage.files import File
from evalpipe.model.errors import InputError
from evalpipe.model.resources.files import EXAMPLES
from evalpipe.parallel.executor import Executor
from evalpipe.registry import TASKS, guess_module

__all__ = ["CONFIG_FILE", "copy_example", "write_config"]


def copy_example(task: str, force: bool) -> None:
    config, named = EXAMPLES / f"{task}.yaml", list[str]()
    map_paths(read_yaml(config, config.name).tree, named.append)
    body = config.read_text(encoding="utf-8").partition("\n")[2]
    files = {CONFIG_FILE: f"{SCHEMA_LINE}\n{body}".encode()}
    for path in named:
        is_folder = (EXAMPLES / path).is_dir()
        names = [f"{path}/{n}" for n in File(str(EXAMPLES / path)).walk()] if is_folder else [path]
        files |= {name: (EXAMPLES / name).read_bytes() for name in names}
    write_project(files, force)


def write_config(
    truth: str | Path,
    predictions: str | Path,
    task: str | None,
    force: bool,
    encoding: str | None = None,
) -> ConfigProposal:
    """`encoding` is that of whichever files are not UTF-8."""
    refuse_existing([CONFIG_FILE], force)
    proposal = ConfigProposal(
        {"task": "", "truth.path": _named(truth), "predictions.path": _named(predictions)},
        lambda config: check(open_config(config), Executor()).record(),
        encoding=_checked_encoding(encoding),
    )
    for role in ("truth", "predictions"):
        entry = proposal.entry(role)  # a mistyped path is an error, not a question
        if encoding and not is_utf8(entry):
            proposal.guess(f"{role}.encoding", encoding, "")
    try:
        _guess(proposal, task)
        main_metric = check(open_config(proposal.to_dict()), Executor()).plan.headline[0]
        limit = "min: 0.9" if main_metric.direction == "higher" else "max: 1"
        criterion = f"metric: {main_metric.name}, {limit}"
    except InputError as error:
        if not proposal.task:
            proposal.guess("task", task or "multiclass", "the files could not be read")
        proposal.open_question, criterion = str(error), "metric: ..., min: ..."
        if not encoding and "`encoding`" in proposal.open_question:
            proposal.open_question += (
                "\n  Or run init again with --force and --encoding, so that it can read the file."
            )
    else:
        _refuse_scoring_against_itself(proposal)
    text = proposal.to_yaml(criterion)
    write_project({CONFIG_FILE: f"{SCHEMA_LINE}\n{text}".encode()}, force, [truth, predictions])
    return proposal


def _guess(proposal: ConfigProposal, stated: str | None) -> None:
    if stated is None:
        modules = filter(None, map(guess_module, reversed(TASKS)))
        next(module for module in modules if module.recognises(proposal)).fill(proposal, None)
    elif module := guess_module(stated):
        module.fill(proposal, stated)
    else:
        proposal.guess("task", stated, "")


def _named(path: str | Path) -> str:
    return relative(anchored(str(path), Path.cwd()))


def _checked_encoding(name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            "--encoding", f"'{name}' is not a text encoding", "Use a name such as cp949 or utf-16."
        ) from None
    return name


def _refuse_scoring_against_itself(proposal: ConfigProposal) -> None:
    is_one_file = proposal.path("truth") == proposal.path("predictions")
    if is_one_file and not proposal.one_file_may_hold_both:
        raise InputError(
            proposal.entry("truth").place(),
            "only a table of samples can hold both the truth and the predictions",
            "Name both: `evalpipe init TRUTH PREDICTIONS`.",
        )
