"""The tasks of a Label Studio export, and whose work on each is read."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import msgspec

from evalpipe.io.formats.boxes.box_set import Request
from evalpipe.io.formats.boxes.drawing import Drawing
from evalpipe.io.formats.json_text import convert_json, read_json
from evalpipe.io.formats.labels import tidy
from evalpipe.model.errors import InputError, examples

_BOOKKEEPING = {
    "created_at", "updated_at", "updated_by", "project", "task", "meta", "file_upload", "drafts",
    "inner_id", "total_annotations", "cancelled_annotations", "total_predictions", "comment_count",
    "unresolved_comment_count", "last_comment_updated_at", "comment_authors", "comments",
    "agreement", "is_labeled", "overlap", "allow_skip", "state", "lead_time", "prediction",
    "result_count", "unique_id", "import_id", "last_action", "last_created_by", "bulk_created",
    "parent_prediction", "parent_annotation", "draft_created_at", "created_ago", "history",
    "created_username", "reviews", "cluster", "neighbors", "mislabeling", "model", "model_run",
    "from_name", "origin", "readonly", "hidden", "parentID", "from_id", "to_id", "direction",
    "labels",
}  # fmt: skip
# JSON-MIN drops a region's type, so the first of these keys that it has gives the type.
_TYPE_BY_KEY = {
    "sequence": "videorectangle", "rle": "brush", "points": "polygon", "radiusX": "ellipse",
    "height": "rectangle", "x": "keypoint",
}  # fmt: skip
_GEOMETRY_KEYS = (*_TYPE_BY_KEY, "y", "width", "radiusY", "rotation")
_Side = Annotated[float, msgspec.Meta(ge=1, le=2**31)]


class Result(msgspec.Struct):
    type: str
    value: dict[str, Any] = {}
    id: str | int | None = None
    to_name: str | None = None
    item_index: int | None = None
    original_width: _Side | None = None
    original_height: _Side | None = None
    image_rotation: float | None = None
    score: float | None = None

    @property
    def kind(self) -> str:
        return self.type.lower().removesuffix("labels")

    @property
    def labels(self) -> list[str]:
        labels = self.value.get(self.type.lower()) or []
        return [tidy(label) for label in (labels if isinstance(labels, list) else [labels])]


class Work(msgspec.Struct):
    """An annotation or a prediction."""

    result: list[Result] = []
    id: str | int | None = None
    completed_by: int | str | dict[str, Any] | None = None
    model_version: str | int | None = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    score: float | None = None
    created_at: Any = None

    @property
    def authors(self) -> list[str]:
        """Each name by which `annotator` may choose it."""
        who = self.completed_by
        names = [who.get("email"), who.get("id")] if isinstance(who, dict) else [who]
        return [tidy(name) for name in (*names, self.model_version) if name is not None]


class Task(msgspec.Struct):
    data: dict[str, Any]
    id: str | int | None = None
    annotations: list[Work] = []
    completions: list[Work] = []  # their name before version 1
    predictions: list[Work | int] = []  # an export may hold only their ids


def read_tasks(drawing: Drawing, file: int) -> list[Task]:
    entry, name = drawing.request.entry, drawing.files[file]
    tree = read_json(entry, list[dict[str, Any]] | dict[str, Any], name)
    trees = tree if isinstance(tree, list) else [tree]
    if any("data" not in row and "annotation_id" in row for row in trees):
        trees = _from_short_form(trees)
    tasks: list[Task] = convert_json(trees, list[Task], entry.place(name))
    known = {shape: {*_BOOKKEEPING, *shape.__struct_fields__} for shape in (Task, Work, Result)}
    for task in trees:
        drawing.fields.of_file(task, known[Task], "task.")
        for work in task.get("predictions" if drawing.request.scored else "annotations", []):
            if isinstance(work, dict):
                drawing.fields.of_file(work, known[Work], "annotation.")
                for result in work.get("result", []):
                    drawing.fields.of_file(result, known[Result], "result.")
    return tasks


def chosen_work(request: Request, tasks: Sequence[Task]) -> list[Work | None]:
    """One piece of work for each task; None where nobody chosen has finished it."""
    wanted, offered = request.source.annotator, [_finished(request, task) for task in tasks]
    authors = list(dict.fromkeys(w.authors[0] for works in offered for w in works if w.authors))
    chosen: list[Work | None] = []
    for task, works in zip(tasks, offered, strict=True):
        if wanted in ("first", "last"):
            works = works[:1] if wanted == "first" else works[-1:]
        elif wanted is not None:
            works = [work for work in works if wanted in work.authors]
        works = [work for work in works if work.ground_truth] or works
        if len(works) > 1:
            raise InputError(
                f"{request.entry.place()}, task {task.id}",
                f"the image was labelled {len(works)} times, and only one can be scored",
                f"Add `annotator` to this source: first, last, or one of {examples(authors)}.",
            )
        chosen.append(works[0] if works else None)
    if tasks and not any(chosen):
        what = "prediction" if request.scored else "finished annotation"
        raise InputError(
            request.entry.place(),
            f"no task has a {what}" + (f" by '{wanted}'" if wanted else ""),
            f"Set `annotator` to one of {examples(authors)}." if authors else "Check the export.",
        )
    passed_over = sum(map(len, offered)) - sum(work is not None for work in chosen)
    request.entry.findings.add("annotations_passed_over", passed_over, side=request.entry.role.side)
    return chosen


def _finished(request: Request, task: Task) -> list[Work]:
    works = task.predictions if request.scored else [*task.annotations, *task.completions]
    finished = [work for work in works if isinstance(work, Work) and not work.was_cancelled]
    # JSON-MIN lists the newest first, so the order in the file is only the last resort.
    with suppress(TypeError, ValueError):
        return sorted(finished, key=lambda work: datetime.fromisoformat(work.created_at))
    if all(isinstance(work.id, int) for work in finished):
        return sorted(finished, key=lambda work: int(work.id or 0))
    return finished


def _from_short_form(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """JSON-MIN has a row an annotation, with the regions under their control's name."""
    tasks: dict[str, dict[str, Any]] = {}
    for row in rows:
        regions = [
            region
            for value in row.values()
            if isinstance(value, list)
            for region in value
            if isinstance(region, dict)
        ]
        data = {
            key: value
            for key, value in row.items()
            if key not in _BOOKKEEPING and key != "annotator" and isinstance(value, str)
        }
        task: dict[str, Any] = {"id": row.get("id"), "data": data, "annotations": []}
        task = tasks.setdefault(str(row.get("id")), task)
        if regions or row.get("annotation_id") not in (None, ""):  # else nobody has labelled it
            task["annotations"].append(
                {
                    "id": row.get("annotation_id"),
                    "completed_by": row.get("annotator"),
                    "created_at": row.get("created_at"),
                    "result": _as_results(regions),
                }
            )
    return list(tasks.values())


def _as_results(regions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Convert JSON-MIN regions. A region is repeated under each control that describes it."""

    def geometry(region: dict[str, Any]) -> str:
        return repr([region.get(key) for key in _GEOMETRY_KEYS])

    def label_key(region: dict[str, Any]) -> str | None:
        return next((key for key in region if key.endswith("labels")), None)

    labelled, results = {geometry(region) for region in regions if label_key(region)}, []
    for region in regions:
        key = label_key(region)
        shape = next((name for sign, name in _TYPE_BY_KEY.items() if sign in region), "")
        if key is None and (not shape or geometry(region) in labelled):
            continue
        value = dict(region)
        sizes = {side: value.pop(side, None) for side in ("original_width", "original_height")}
        if key == "labels":
            key = f"{shape}labels"
            value[key] = value.pop("labels")
        results.append({"type": key or shape, "value": value, **sizes})
    return results
