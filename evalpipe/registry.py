"""The tasks by name. A new task is a folder in tasks/ and a row here."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

# The package, and the prefix of two classes in it: `settings.<Prefix>Settings` and
# `task.<Prefix>Task`. `init` asks the later rows first whether they recognise the files.
TASKS = {
    "binary": ("evalpipe.tasks.classification", "Binary"),
    "multiclass": ("evalpipe.tasks.classification", "Multiclass"),
    "regression": ("evalpipe.tasks.regression", "Regression"),
    "multilabel": ("evalpipe.tasks.multilabel", "Multilabel"),
    "segmentation": ("evalpipe.tasks.segmentation", "Segmentation"),
    "detection": ("evalpipe.tasks.detection", "Detection"),
    "instance_segmentation": ("evalpipe.tasks.detection", "Instance"),
    "rotated_detection": ("evalpipe.tasks.rotated", "Rotated"),
    "keypoints": ("evalpipe.tasks.keypoints", "Keypoint"),
    "panoptic": ("evalpipe.tasks.panoptic", "Panoptic"),
    "measurement": ("evalpipe.tasks.measurement", "Measurement"),
}


def settings_class(task: str) -> Any:
    """Settings modules are light, so that checking a config imports no task's work."""
    package, prefix = TASKS[task]
    return getattr(import_module(f"{package}.settings"), f"{prefix}Settings")


def task_class(task: str) -> Any:
    package, prefix = TASKS[task]
    return getattr(import_module(f"{package}.task"), f"{prefix}Task")


def guess_module(task: str) -> ModuleType | None:
    """The task's guess.py, with `recognises` and `fill`, if it has one. Only `init` imports it."""
    name = f"{TASKS[task][0]}.guess"
    return import_module(name) if find_spec(name) else None


def task_folders() -> list[Path]:
    """Where each task's package lies. None is imported."""
    specs = (find_spec(package) for package in dict.fromkeys(row[0] for row in TASKS.values()))
    return [Path(spec.origin).parent for spec in specs if spec and spec.origin]
