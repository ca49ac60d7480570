"""Boxes in any JSON: by the config's mapping, or by that of the tool that wrote the files."""

from dataclasses import replace

from evalpipe.io.formats.boxes.box_set import BoxSet, Request
from evalpipe.io.formats.boxes.fields import ROTATED_TASK, FieldLog, may_matter
from evalpipe.io.formats.boxes.headers import BOX_HEADERS
from evalpipe.io.formats.boxes.json_writers import MMDETECTION, ULTRALYTICS, Writer
from evalpipe.io.formats.boxes.points import CORNERS
from evalpipe.io.formats.boxes.table import boxes_in_table
from evalpipe.io.formats.labels import Numbering
from evalpipe.model.errors import InputError, examples


def read_record_boxes(request: Request, writer: Writer | None) -> BoxSet:
    from evalpipe.io.formats.records.reader import read_records

    if writer is not None:
        request = _mapped_as(writer, request)
    table = read_records(request.entry, request.source, BOX_HEADERS, "image")
    if writer is not None:
        table.used.update(writer.harmless)
        if writer.name == ULTRALYTICS.name and table.outlines:
            raise InputError(
                table.place(table.outlines[0]),
                "the box has four corners, so it is a rotated one",
                ROTATED_TASK,
            )
    if request.shape == "rotated_box" and table.outlines:
        raise InputError(
            table.place(table.outlines[0]),
            "`box` would read this outline as the upright box around it",
            "Map each corner instead: `columns: {x1: …, y1: …}` up to y4.",
        )
    boxes = boxes_in_table(request, table)
    log = FieldLog(request, boxes.box_format)
    for field in table.outside:
        if may_matter(field.key):
            for value in field.values:
                log.of_file({field.key: value}, (), "$..")
    log.report()
    if writer is not None and writer.has_names:
        boxes.named = request.source.columns["label"] == writer.columns["label"]
    elif writer is not None:
        _number_by_position(request, boxes)
    return boxes


def _mapped_as(writer: Writer, request: Request) -> Request:
    source = request.source
    changes: dict[str, object] = {
        "records": writer.records,
        "columns": dict([*writer.columns.items(), *source.columns.items()]),
    }
    if writer.name == ULTRALYTICS.name and request.shape == "rotated_box":
        named = {role: column for role, column in writer.columns.items() if role != "box"}
        changes["columns"] = named | {c: f"box.{c}" for c in CORNERS} | source.columns
    if writer.name == MMDETECTION.name:
        changes["box_format"] = source.box_format or "xyxy"
    return replace(request, source=source.model_copy(update=changes))


def _number_by_position(request: Request, boxes: BoxSet) -> None:
    """MMDetection numbers a COCO file's categories from 0, in the file's order."""
    source, entry = request.source, request.entry
    boxes.numbered = True
    categories = request.truth.categories if request.truth else None
    if categories is None or source.explains_labels:
        return
    boxes.categories = Numbering.from_zero(categories.names)
    listed = examples(f"{position}: {name}" for position, name in enumerate(categories.names))
    entry.findings.add("json_labels_by_position", side=entry.role.side, classes=listed)
