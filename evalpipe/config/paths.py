"""The keys of a config that hold paths, and ways to rewrite them all."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from evalpipe.config.addresses import checked_url, is_url
from evalpipe.config.addresses import for_display as for_display
from evalpipe.config.sources import Source, TextFile
from evalpipe.config.task_keys import annotation_of, models_within
from evalpipe.model.resources.files import BENCHMARKS

Tree = dict[str, Any]
Rewrite = Callable[[str], Any]

SHIPPED = "evalpipe:"  # names a benchmark's file wherever the package is installed


def map_paths(tree: Mapping[str, Any], rewrite: Rewrite) -> Tree:
    """A copy with each path rewritten, and each bare file or source in its mapping form."""

    def path(value: Any) -> Any:
        return rewrite(os.fspath(value)) if isinstance(value, str | os.PathLike) else value

    def paths(value: Any) -> Any:
        return [path(shard) for shard in value] if isinstance(value, list | tuple) else path(value)

    def file(value: Any) -> Any:
        if isinstance(value, str | os.PathLike):
            value = {"path": value}
        return change(value, {"path": paths})

    def source(value: Any) -> Any:
        if hasattr(value, "shape"):
            return {"data": value}
        value = file({"path": value} if isinstance(value, list | tuple) else value)
        if isinstance(value, Mapping) and hasattr(value.get("path"), "shape"):
            value = {**value, "data": value["path"], "path": None}
        return change(value, {"classes": file})

    def sources(value: Any) -> Any:
        return change(value, dict.fromkeys(value, source)) if isinstance(value, Mapping) else value

    def item(value: Any) -> Any:
        """Of a suite: a config file, or keys. What it extends may also be a benchmark's name."""
        if not isinstance(value, Mapping):
            return path(value)
        is_file = str(value.get("extends")).lower().endswith((".yaml", ".yml"))
        return change(map_paths(value, rewrite), {"extends": path} if is_file else {})

    def items(value: Any) -> Any:
        return change(value, dict.fromkeys(value, item)) if isinstance(value, Mapping) else value

    def change(value: Any, changes: Mapping[str, Callable[[Any], Any]]) -> Any:
        if not isinstance(value, Mapping):
            return value
        return {key: changes[key](item) if key in changes else item for key, item in value.items()}

    models = {key: list(models_within(annotation_of(key, tree.get("task")))) for key in tree}
    rewritten: Tree = change(
        tree,
        {
            **{key: source for key in models if any(issubclass(m, Source) for m in models[key])},
            **{key: file for key in models if any(issubclass(m, TextFile) for m in models[key])},
            "baselines": sources,
            "images": path,
            "items": items,
            "plan": lambda value: change(value, {"path": path}),
            "declared": lambda value: change(value, {"model_file": path}),
            "report": lambda value: change(value, {"logo": path, "template": path}),
        },
    )
    return rewritten


def anchored(path: str, folder: Path) -> str:
    """An absolute path or a URL. Backslashes, as typed on Windows, separate folders anywhere."""
    if not path:
        return path
    if path.startswith(SHIPPED):
        return str(BENCHMARKS / path.removeprefix(SHIPPED))
    if path.lower().startswith("file://"):
        from urllib.request import url2pathname

        path = url2pathname(path[len("file://") :].removeprefix("localhost"))
    if is_url(path):
        return checked_url(path)
    return os.path.normpath(folder / os.path.expanduser(path.replace("\\", "/")))  # noqa: PTH111


def portable(path: str, root: Path) -> str:
    """The path relative to the data root, if both are under the same top-level folder."""
    if is_url(path):
        return path
    target = Path(path)
    if target.is_relative_to(BENCHMARKS):
        return SHIPPED + target.relative_to(BENCHMARKS).as_posix()
    near = target.is_relative_to(root) or target.parts[:2] == root.parts[:2]
    return Path(os.path.relpath(target, root) if near else target).as_posix()
