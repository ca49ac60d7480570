"""Validates a config, and reports each problem with its file, line and fix."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalpipe.config.models import EACH, Config, Conflict
from evalpipe.config.sources import COLUMN_ROLES, FORMATS, Source
from evalpipe.config.task_keys import (
    all_fields,
    flat_config,
    keys_of_sources,
    models_within,
    tasks_using,
)
from evalpipe.config.values import as_keyword
from evalpipe.config.yaml_text import Document, KeyPath
from evalpipe.model.errors import Problem, Problems, nearest, shorten
from evalpipe.registry import TASKS, settings_class

Keys = TypeVar("Keys", bound=BaseModel)


def validate(document: Document, complete: bool = True) -> Config:
    """`complete` is false for a benchmark's own settings, which a config goes on to fill."""
    problems = Problems()
    settings: Config | None = None
    task = as_keyword(document.tree.get("task"))
    is_known = isinstance(task, str) and task in TASKS
    model: Any = settings_class(task) if is_known else flat_config()
    unknown = document.tree.keys() - model.model_fields.keys()
    of_other_tasks = unknown & all_fields().keys() if unknown else set()
    try:
        settings = model.model_validate(
            {key: value for key, value in document.tree.items() if key not in of_other_tasks}
        )
    except ValidationError as error:
        problems.found += [_as_problem(detail, document, model) for detail in error.errors()]
    if complete and is_known:
        problems.found += _unused_keys(document, task)
        problems.found += _unknown_choices(document, task)
        if settings is not None:
            for path, cause, fix in chain(settings.conflicts(), _shared_conflicts(settings)):
                problems.add(document.place(path), cause, fix, "conflicting_settings")
    problems.raise_any()
    assert settings is not None
    return settings


def validate_keys(model: type[Keys], document: Document) -> Keys:
    """For keys that belong to no task, such as a suite's own."""
    try:
        return model.model_validate(document.tree)
    except ValidationError as error:
        problems = Problems()
        problems.found = [_as_problem(detail, document, model) for detail in error.errors()]
    problems.raise_any()
    raise AssertionError


def _sibling_keys(path: KeyPath, model: type[BaseModel]) -> list[str]:
    for part in path[:-1]:
        if part in model.model_fields:
            model = next(models_within(model.model_fields[str(part)].annotation), model)
    return [info.alias or name for name, info in model.model_fields.items() if name != "data"]


def _as_problem(detail: ErrorDetails, document: Document, model: type[BaseModel]) -> Problem:
    path = tuple(part for part in detail["loc"] if not str(part).startswith(("<", "[key]")))
    name = ".".join(str(part) for part in path if not isinstance(part, int)) or "config"
    place, kind, given = document.place(path), detail["type"], detail["input"]
    shown = shorten(repr(given))
    if kind in ("extra_forbidden", "invalid_key"):
        otherwise = "Remove it, or look up the right key in docs/config.md."
        fix = nearest(str(path[-1]), _sibling_keys(path, model), otherwise)
        return Problem(place, f"unknown key '{name}'", fix, "unknown_key")
    if kind == "missing":
        return Problem(
            place, f"the key '{name}' is missing", f"Add `{path[-1]}:`.", "missing_setting"
        )
    if kind == "value_error":
        # Our validators raise "cause|fix".
        cause, _, fix = str(detail["ctx"]["error"]).rpartition("|")
        return Problem(place, f"{name}: {cause}", fix, "invalid_setting")
    if kind == "literal_error":
        choices = detail["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return Problem(
            place, f"{name} cannot be {shown}", nearest(str(given), choices), "invalid_setting"
        )
    fix = f"{detail['msg'].replace('Input should', 'It should')}."
    if kind in ("model_type", "dict_type"):
        fix = "It should be a mapping, such as {key: value}."
    elif kind == "float_parsing":
        fix = "Write a number with a decimal point, such as 0.95 or 1e-3."
    if path[:1] == ("iou",):
        fix = (
            'An IoU threshold must be above 0 and at most 1. Write 0.5, [0.5, 0.75] or "0.5:0.95".'
        )
    return Problem(place, f"{name} cannot be {shown}", fix, "invalid_setting")


def _sources(tree: Mapping[str, Any], task: str) -> dict[KeyPath, Mapping[str, Any]]:
    found: dict[KeyPath, Any] = {(key,): tree.get(key) for key in keys_of_sources(task)}
    if isinstance(tree.get("baselines"), Mapping):
        found |= {("baselines", name): source for name, source in tree["baselines"].items()}
    return {path: source for path, source in found.items() if isinstance(source, Mapping)}


def _unknown_choices(document: Document, task: str) -> Iterator[Problem]:
    """Formats and roles of columns, to both of which a task may add its own."""
    settings = settings_class(task)
    formats = [*FORMATS, *sorted(settings.source_formats)]
    roles = [*COLUMN_ROLES, *sorted(settings.column_roles)]
    for path, source in _sources(document.tree, task).items():
        columns = source["columns"] if isinstance(source.get("columns"), Mapping) else {}
        stated = [((*path, "format"), source.get("format"), formats)]
        stated += [((*path, "columns", role), role, roles) for role in columns]
        for key, given, known in stated:
            if isinstance(given, str) and as_keyword(given) not in known:
                cause = (
                    f"{'.'.join(map(str, key[: len(path) + 1]))} cannot be {shorten(repr(given))}"
                )
                yield Problem(document.place(key), cause, nearest(given, known), "invalid_setting")


def _unused_keys(document: Document, task: str) -> Iterator[Problem]:
    tree, settings = document.tree, settings_class(task)
    holders: list[tuple[type[BaseModel], KeyPath, Any]] = [(settings, (), tree)]
    holders += [(Source, path, source) for path, source in _sources(tree, task).items()]
    for model, path, holder in holders:
        for key in holder if isinstance(holder, Mapping) else ():
            if key in (
                {"path", *settings.source_keys} if model is Source else settings.model_fields
            ):
                continue  # avoids importing every other task's settings
            users = tasks_using(model, key)
            if users and task not in users:
                usable = [
                    k for k in model.model_fields if task in (tasks_using(model, k) or [task])
                ]
                close = nearest(key, usable)
                is_rare = 2 * len(users) <= len(TASKS)
                owners = f", which is for {' and '.join(users)}" if is_rare else ""
                yield Problem(
                    document.place((*path, key)),
                    f"the task {task} does not use '{key}'{owners}",
                    f"Remove it. {close}" if close.startswith("Did") else "Remove it.",
                    "unknown_key",
                )


def _shared_conflicts(config: Config) -> Iterator[Conflict]:
    if config.decision_rule == "interval" and config.intervals is False:
        yield Conflict(
            ("decision_rule",),
            "the decision rule needs intervals, but they are off",
            "Remove `intervals: false`, or use `decision_rule: point`.",
        )
    baselines = config.baselines
    for index, name in enumerate(criterion.baseline for criterion in config.criteria):
        if name is not None and name not in baselines and not (name == EACH and baselines):
            yield Conflict(
                ("criteria", index, "baseline"),
                "there are no baselines"
                if name == EACH
                else f"there is no baseline named '{name}'",
                nearest(name, baselines) if baselines else "Add it under `baselines`.",
            )
    for key in keys_of_sources(config.task):
        source = getattr(config, key)
        is_allowed = config.thresholds_pixels and key in ("truth", "predictions")
        if source and source.threshold is not None and not is_allowed:
            yield Conflict(
                (key, "threshold"),
                "only a baseline can have its own threshold",
                "Set the model's threshold at the top level of the config.",
            )
    columns = [entry.column for entry in config.slices]
    for index, column in enumerate(columns):
        if column in columns[:index]:
            yield Conflict(
                ("slices", index), f"'{column}' is listed twice under `slices`", "Keep one of them."
            )
