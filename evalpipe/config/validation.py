"""Checks a config tree, and words each fault with its file, line and fix."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalpipe.config.models import Config, TaskName
from evalpipe.config.sources import Source
from evalpipe.config.values import as_keyword
from evalpipe.config.yaml_text import Document, KeyPath
from evalpipe.errors import Problem, Problems, nearest, shorten


def validate(document: Document, complete: bool = True) -> Config:
    """`complete` is false for a benchmark's own settings, which a config goes on to fill."""
    problems, settings = Problems(), None
    try:
        settings = Config.model_validate(document.tree)
    except ValidationError as error:
        problems.found += [_worded(detail, document) for detail in error.errors()]
    if complete:
        problems.found += _unused_keys(document)
        if settings is not None:
            problems.found += _conflicts(settings, document)
    problems.raise_any()
    assert settings is not None
    return settings


def models_within(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_within(argument)


def tasks_using(model: type[BaseModel], key: str) -> list[str]:
    """The tasks that use a key; empty when all do."""
    extra: Any = model.model_fields[key].json_schema_extra if key in model.model_fields else None
    return list(extra["tasks"]) if extra else []


def _keys_beside(path: KeyPath) -> list[str]:
    model: type[BaseModel] = Config
    for part in path[:-1]:
        if part in model.model_fields:
            model = next(models_within(model.model_fields[str(part)].annotation), model)
    return [info.alias or name for name, info in model.model_fields.items() if name != "data"]


def _worded(detail: ErrorDetails, document: Document) -> Problem:
    path = tuple(part for part in detail["loc"] if not str(part).startswith(("<", "[key]")))
    name = ".".join(str(part) for part in path if not isinstance(part, int)) or "config"
    place, kind, given = document.place(path), detail["type"], detail["input"]
    shown = shorten(repr(given))
    if kind in ("extra_forbidden", "invalid_key"):
        return Problem(place, f"unknown key '{name}'", nearest(str(path[-1]), _keys_beside(path)))
    if kind == "missing":
        return Problem(place, f"the key '{name}' is missing", f"Add `{path[-1]}:`.")
    if kind == "value_error":
        # Our validators raise "cause|fix".
        cause, _, fix = str(detail["ctx"]["error"]).rpartition("|")
        return Problem(place, f"{name}: {cause}", fix)
    if kind == "literal_error":
        choices = detail["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return Problem(place, f"{name} cannot be {shown}", nearest(str(given), choices))
    fix = f"{detail['msg'].replace('Input should', 'It should')}."
    if kind in ("model_type", "dict_type"):
        fix = "It should be a mapping, such as {key: value}."
    elif kind == "float_parsing":
        fix = "Write a number with a decimal point, such as 0.95 or 1e-3."
    if path[:1] == ("iou",):
        fix = 'IoU lies in (0, 1]. Write 0.5, [0.5, 0.75] or "0.5:0.95".'
    return Problem(place, f"{name} cannot be {shown}", fix)


def _unused_keys(document: Document) -> Iterator[Problem]:
    tree = document.tree
    task = as_keyword(tree.get("task"))
    if not isinstance(task, str) or task not in get_args(TaskName):
        return
    holders: list[tuple[type[BaseModel], KeyPath, Any]] = [(Config, (), tree)]
    holders += [(Source, (key,), tree.get(key)) for key in ("truth", "predictions", "metadata")]
    if isinstance(tree.get("baselines"), Mapping):
        holders += [(Source, ("baselines", k), v) for k, v in tree["baselines"].items()]
    for model, path, holder in holders:
        for key in holder if isinstance(holder, Mapping) else ():
            users = tasks_using(model, key)
            if users and task not in users:
                usable = [
                    k for k in model.model_fields if task in (tasks_using(model, k) or [task])
                ]
                close = nearest(key, usable)
                yield Problem(
                    document.place((*path, key)),
                    f"the task {task} does not use '{key}', which is for {' and '.join(users)}",
                    f"Remove it. {close}" if close.startswith("Did") else "Remove it.",
                )


def _conflicts(config: Config, document: Document) -> Iterator[Problem]:
    if config.task == "detection" and config.protocol is None:
        yield Problem(
            document.place(("task",)),
            "detection needs a protocol, since mAP differs between them",
            "Add `protocol:` with coco, voc2007, voc2012 or imagenet.",
        )
    if config.task == "instance_segmentation" and config.protocol not in (None, "coco"):
        yield Problem(
            document.place(("protocol",)),
            "masks are scored only as in COCO",
            "Use `protocol: coco`.",
        )
    if config.decision_rule == "interval" and config.intervals is False:
        yield Problem(
            document.place(("decision_rule",)),
            "the decision rule needs intervals, but they are off",
            "Remove `intervals: false`, or use `decision_rule: point`.",
        )
    for index, criterion in enumerate(config.criteria):
        if criterion.baseline is not None and criterion.baseline not in config.baselines:
            yield Problem(
                document.place(("criteria", index, "baseline")),
                f"there is no baseline named '{criterion.baseline}'",
                nearest(criterion.baseline, config.baselines)
                if config.baselines
                else "Add it under `baselines`.",
            )
    columns = [entry.column for entry in config.slices]
    for index, column in enumerate(columns):
        if column in columns[:index]:
            yield Problem(
                document.place(("slices", index)),
                f"'{column}' is sliced twice",
                "Keep one of them.",
            )
