"""`init`: writes a config for the user's files, or copies a working example."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from evalpipe.api.opening import open_config
from evalpipe.api.run import prepare
from evalpipe.api.schema import SCHEMA_FILE, SCHEMA_LINE, schema_text
from evalpipe.config.paths import anchored, map_paths
from evalpipe.config.yaml_text import read_yaml
from evalpipe.data.job import Job
from evalpipe.init.nearby_files import is_utf8
from evalpipe.init.proposal import ConfigProposal, relative
from evalpipe.io.storage.files import File
from evalpipe.io.storage.store import Memo
from evalpipe.model.errors import InputError, MachineError, examples
from evalpipe.model.resources.files import EXAMPLES
from evalpipe.model.roles import TRUTH
from evalpipe.registry import TASKS, guess_module
from evalpipe.runs.evaluation import Evaluation
from evalpipe.runs.folder.staging import LooseFiles
from evalpipe.runs.folder.targets import Place, unused

CONFIG_FILE = "evalpipe.yaml"

_REPLACEABLE = (CONFIG_FILE, SCHEMA_FILE)
_NOT_ABOUT_TRUTH = ("predictions", "metrics", "intervals", "diagnostics")


def copy_example(task: str, force: bool) -> None:
    config, named = EXAMPLES / f"{task}.yaml", list[str]()
    map_paths(read_yaml(config, config.name).tree, named.append)
    body = config.read_text(encoding="utf-8").partition("\n")[2]
    files = {CONFIG_FILE: f"{SCHEMA_LINE}\n{body}".encode()}
    for path in named:
        is_folder = (EXAMPLES / path).is_dir()
        names = [f"{path}/{n}" for n in File(str(EXAMPLES / path)).walk()] if is_folder else [path]
        files |= {name: (EXAMPLES / name).read_bytes() for name in names}
    _write_project(files, force)


def write_config(
    truth: str | Path,
    predictions: str | Path,
    task: str | None,
    force: bool,
    encoding: str | None = None,
) -> ConfigProposal:
    """`encoding` applies to the files that are not UTF-8."""
    _refuse_existing([CONFIG_FILE], force)
    check = _Checker()
    proposal = ConfigProposal(
        {"task": "", "truth.path": _named(truth), "predictions.path": _named(predictions)},
        lambda config: check(config).record(),
        encoding=_checked_encoding(encoding),
    )
    for role in ("truth", "predictions"):
        entry = proposal.entry(role)  # a mistyped path is an error, not a question
        if encoding and not is_utf8(entry):
            proposal.guess(f"{role}.encoding", encoding, "")
    try:
        with proposal.attempt():
            _guess(proposal, task)
        main_metric = proposal.checked(check).plan.headline[0]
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
    _write_project({CONFIG_FILE: f"{SCHEMA_LINE}\n{text}".encode()}, force, [truth, predictions])
    return proposal


class _Checker:
    """Checks one guessed config after another, and reads the truth again only if it must."""

    def __init__(self) -> None:
        self._settings: dict[str, Any] = {}
        self._memo = Memo()

    def __call__(self, config: dict[str, Any]) -> Evaluation:
        settings = {key: value for key, value in config.items() if key not in _NOT_ABOUT_TRUTH}
        if settings != self._settings:
            self._settings, self._memo = settings, Memo(TRUTH)
        return prepare(Job(open_config(config), memo=self._memo))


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
            "--encoding",
            f"'{name}' is not a text encoding",
            "Use a name such as cp949 or utf-16.",
            "invalid_setting",
        ) from None
    return name


def _refuse_scoring_against_itself(proposal: ConfigProposal) -> None:
    if "truth.path" not in proposal.values or proposal.one_file_may_hold_both:
        return
    if proposal.path("truth") == proposal.path("predictions"):
        raise InputError(
            proposal.entry("truth").place(),
            "only a table of samples can hold both the truth and the predictions",
            "Name both: `evalpipe init TRUTH PREDICTIONS`.",
            "missing_setting",
        )


def _refuse_existing(names: Iterable[str], force: bool) -> None:
    existing = [name for name in names if os.path.lexists(name)]
    if existing and not force:
        raise InputError(
            existing[0],
            f"init would replace {examples(existing)}",
            "Run it in another folder, or add --force. The old files are then kept as .bak.",
            "unsafe_output",
        )


def _write_project(files: Mapping[str, bytes], force: bool, inputs: Iterable[Place] = ()) -> None:
    """The config is written last, once every file that it names exists."""
    files = {**files, SCHEMA_FILE: schema_text("config").encode()}
    try:
        new = {n: data for n, data in files.items() if n == CONFIG_FILE or _content(n) != data}
        here = LooseFiles(Path(), new, ours=_REPLACEABLE, inputs=inputs)
        _refuse_existing(new, force)
        for name in new.keys() & _REPLACEABLE:
            if (old := _content(name)) and old != new[name]:
                new[unused(Path(f"{name}.bak")).name] = old
        here.write(new, last=CONFIG_FILE)
    except (OSError, MachineError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            CONFIG_FILE,
            f"cannot write the file ({cause})",
            "Run `evalpipe init` in a folder that you may write to.",
            "unsafe_output",
        ) from None


def _content(name: str) -> bytes | None:
    return Path(name).read_bytes() if Path(name).is_file() else None
