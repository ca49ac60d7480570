"""Tables with one box per row, including Open Images CSV."""

import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, BoxSet, Request, with_usable_sizes
from evalpipe.io.formats.boxes.drawing import doubt_scores
from evalpipe.io.formats.boxes.fields import (
    MAYBE_ROTATION_NAMES,
    ROTATED_TASK,
    ROTATION_NAMES,
    FieldLog,
    may_matter,
)
from evalpipe.io.formats.boxes.headers import (
    BOX_HEADERS,
    FRAME_OR_ANNOTATOR,
    HARMLESS,
    NAME_HEADERS,
    NOTHING_FOUND,
    USUAL,
    last_resort,
)
from evalpipe.io.formats.boxes.points import CORNERS, cell_names, centre_or_corner
from evalpipe.io.formats.records.box_values import LAYOUTS, STATE_THE_LAYOUT
from evalpipe.io.formats.tables import Table, read_table
from evalpipe.io.formats.tables.headers import Headers
from evalpipe.io.formats.tables.table import fold, is_plain, same_labels, same_numbers
from evalpipe.model.errors import InputError, examples, try_each

_ANGLE = (*ROTATION_NAMES, "r", "a")
_LISTS = Headers("poly", "corners") | USUAL["box"] | ("rbox", "rbbox", "obb", "polygon", "points")


def read_box_table(request: Request) -> BoxSet:
    table = read_table(request.entry, request.source, BOX_HEADERS, may_be_empty=request.scored)
    return boxes_in_table(request, table)


def boxes_in_table(request: Request, table: Table) -> BoxSet:
    is_open_images = request.source.format == "openimages" or bool(
        table.column("LabelName") and table.column("ImageID")
    )
    if is_open_images:
        request.entry.format = "openimages"
    roles = ["image", "label", *(["score"] if request.scored else [])]
    chosen = try_each(lambda role: _chosen(table, role, request.scored), roles)
    named = dict(zip(roles, chosen, strict=True))
    find_cells = _rotated_cells if request.shape == "rotated_box" else _box_cells
    box_format, cells = find_cells(table, request.source.box_format)

    image, label = table.texts(named["image"]), table.keys(named["label"])
    numbers = try_each(lambda column: table.to_numbers(column, optional=True), cells)
    columns = {"image": image, "label": label, **dict(zip(cell_names(cells), numbers, strict=True))}
    if request.scored:
        columns["score"] = table.numbers(named["score"], optional=True)
    class_names = _class_names(table, named["label"])
    has_box = _has_box(columns, label if class_names is None else class_names)
    for name, column in columns.items():
        shown = column.alias(named.get(name) or column.name)
        table.refuse(column.is_null() & has_box, shown, "leaves the box incomplete", "Fill it in.")
    if class_names is not None:
        columns["class_name"] = class_names
    if not request.scored:
        columns |= _truth_columns(request, table, has_box, is_open_images)

    kept = has_box.arg_true()
    boxes = BoxSet(
        pl.DataFrame(columns).filter(has_box),
        lambda row: table.place(kept[row]),
        box_format,
        normalized=is_open_images,
        named=named["label"] in NAME_HEADERS,
        images=_images(table, image, [cell.name for cell in cells], numbers),
    )
    if request.attributes:
        located = {named["image"], *(cell.name for cell in cells)}
        boxes.attributes = table.frame.filter(has_box).drop(located, strict=False)
    if request.fields or (not request.scored and table.unused()):
        boxes.image_fields = table.frame.with_columns(name=image)
    _check_other_columns(request, table, image, box_format)
    return boxes


def _chosen(table: Table, role: str, is_model: bool) -> str:
    agree = same_numbers if role == "score" else _same_labels
    usual = table.choose(role, USUAL[role], agree=agree)
    return usual or table.require(role, last_resort(role, is_model))


def _same_labels(table: Table, first: str, second: str) -> pl.Series:
    """Compare two label columns. `name` may be the image's, so it counts only if values overlap."""
    if fold(second) == "name" and not table.frame[second].dtype.is_nested():
        ours, theirs = (
            set(table.keys(column).unique().cast(pl.String)) for column in (first, second)
        )
        if not ours & theirs - {None}:
            return pl.Series(dtype=pl.Boolean)
    return same_labels(table, first, second)


def _class_names(table: Table, label: str) -> pl.Series | None:
    """Return the class names that a table gives beside its class numbers, if any."""
    if "label" in table.named or not table.is_numeric(label):
        return None
    for column in table.candidates(NAME_HEADERS, [label]):
        if not table.is_numeric(column) and not table.frame[column].dtype.is_nested():
            table.used.add(column)
            return table.keys(column).cast(pl.String)
    return None


def _has_box(columns: dict[str, pl.Series], label: pl.Series) -> pl.Series:
    """A row with only an image's name, or with `No finding`, lists an image that has no box."""
    if not columns["a"].has_nulls():
        return columns["a"].is_not_null()
    words = label.cast(pl.String).str.to_lowercase().str.replace_all(r"[\s_-]+", "_")
    has_numbers = pl.any_horizontal(pl.col(NUMBERS).is_not_null())
    has_more = pl.any_horizontal(pl.exclude("image").is_not_null())
    says_nothing = words.is_in(NOTHING_FOUND).fill_null(False)
    return pl.DataFrame(columns).select(has_numbers | (has_more & ~says_nothing)).to_series()


def _truth_columns(
    request: Request, table: Table, has_box: pl.Series, is_open_images: bool
) -> dict[str, pl.Series]:
    columns = {}
    if area := table.find("area", USUAL["area"]):
        columns["area"] = table.numbers(area, optional=True)
    for flag in ("crowd", "difficult"):
        if found := table.choose(flag, USUAL[flag]):
            # Open Images writes -1 for "not known", and VOC's tools Unspecified.
            unset = ["unspecified", "-1"] if is_open_images else ["unspecified"]
            columns[flag] = table.flags(found, unset)
    for column in table.candidates(USUAL["score"]):
        if table.is_numeric(column):
            table.used.add(column)
            doubt_scores(request, table.numbers(column, optional=True).filter(has_box))
    return columns


def _check_other_columns(request: Request, table: Table, image: pl.Series, box_format: str) -> None:
    entry, log = request.entry, FieldLog(request, box_format)
    if table.column("x3") and table.column("y3") and request.shape != "rotated_box":
        raise InputError(
            entry.place(),
            "the columns x3 and y3 show that the rows are polygons or rotated boxes",
            f"{ROTATED_TASK} Or give the corners of the upright box around each.",
            "wrong_task",
        )
    for name in table.unused(HARMLESS):
        column = table.frame[name]
        if not is_plain(column):
            continue
        if may_matter(name):
            for row in column.arg_unique():
                log.check_object({name: column[row]}, (), table.place(row))
            table.used.add(name)
        if fold(name) in FRAME_OR_ANNOTATOR:
            pairs = pl.DataFrame({"image": image, "value": column}).drop_nulls().unique()
            divided = pairs["image"].filter(pairs["image"].is_duplicated()).n_unique()
            entry.findings.add("column_divides_images", divided, side=entry.role.side, column=name)
    log.report()
    if not request.fields:  # slices and groups may use any column
        table.note_unused(HARMLESS)


def _images(table: Table, image: pl.Series, taken: list[str], box: list[pl.Series]) -> pl.DataFrame:
    sizes = {"name": image}
    for side, extent in (("width", box[2] - box[0]), ("height", box[3] - box[1])):
        role = f"image_{side}"
        sizes[side] = pl.repeat(None, len(image), eager=True)
        if (column := table.find(role, USUAL[role], taken)) is None:
            continue
        size = table.numbers(column, optional=True)
        # Beside corners, a bare `width` is the image's in some tools and the box's in others.
        if role not in table.named and fold(column) == side and ((size - extent).abs() <= 1).all():
            del table.entry.columns[role]
            table.used.add(column)
            continue
        first = pl.col("size").drop_nulls().first().over("image")
        sizes[side] = pl.DataFrame({"image": image, "size": size}).select(first).to_series()
        table.refuse(
            size != sizes[side],
            size,
            f"differs from another row of the same image, so it is not the image's {side}",
            "Correct it, or rename the column if it holds something else.",
        )
    return with_usable_sizes(pl.DataFrame(sizes).unique("name", keep="first", maintain_order=True))


def _box_cells(table: Table, stated: str | None) -> tuple[str, list[pl.Series]]:
    """Return the box format and the four columns of the box."""
    before = dict(table.entry.columns)
    found = {
        layout: [table.find(role, USUAL[role]) for role in roles]
        for layout, roles in LAYOUTS.items()
    }
    table.entry.columns = before
    complete = [layout for layout, columns in found.items() if all(columns)]
    if complete:
        chosen = [layout for layout in complete if set(LAYOUTS[layout]) & set(table.named)]
        layout = stated if stated in complete else (chosen or complete)[0]
        columns = [table.choose(r, USUAL[r], agree=same_numbers) for r in LAYOUTS[layout]]
        return layout, [table.frame[column] for column in columns if column]
    box = table.find("box", USUAL["box"])
    if box is None:
        raise InputError(
            table.entry.place(),
            f"no columns hold a box; the columns are {examples(table.frame.columns, most=12)}",
            "Name them x1 y1 x2 y2, x y w h or cx cy w h, or map them with `columns`.",
            "missing_column",
        )
    if stated is None:
        cause = f"the column '{box}' does not say what its four numbers are"
        raise InputError(table.entry.place(), cause, STATE_THE_LAYOUT, "invalid_value")
    cells = table.number_lists(box) if table.frame.height else [table.frame[box].cast(pl.Null)] * 4
    if len(cells) != len(NUMBERS):
        fix = f"Give four numbers. {ROTATED_TASK}" if len(cells) in (5, 8) else "Give four numbers."
        raise InputError(
            table.entry.place(), f"'{box}' has {len(cells)} numbers per box", fix, "wrong_shape"
        )
    return stated, cells


def _rotated_cells(table: Table, stated: str | None) -> tuple[str, list[pl.Series]]:
    """Return the box format, and either eight corner columns or a box's four and its angle."""
    if table.find("x3", ("x3",)):
        table.used.update(table.candidates(_ANGLE))  # an angle adds nothing to corners
        return "xyxy", [table.frame[table.require(name, (name,))] for name in CORNERS]
    angle = table.choose("angle", _ANGLE, agree=same_numbers) or table.find(
        "angle", MAYBE_ROTATION_NAMES
    )
    listed = table.find("box", _LISTS)
    cells = table.number_lists(listed) if listed and table.frame.height else []
    if listed and not table.frame.height:
        return "xyxy", [table.frame[listed].cast(pl.Null)] * len(CORNERS)
    if len(cells) == len(CORNERS):
        return "xyxy", cells
    if len(cells) == len(NUMBERS) + 1:
        layout = "xywh"
    elif angle is None:
        raise InputError(
            table.entry.place(),
            "no columns hold four corners, or a box and its angle; "
            f"the columns are {examples(table.frame.columns, most=12)}",
            "Name them x1 y1 … x4 y4, or cx cy w h angle, or map them with `columns`.",
            "missing_column",
        )
    else:
        table.entry.columns.pop("box", None)
        layout, cells = _box_cells(table, stated)
        cells.append(table.frame[angle])
    if layout == "xywh" and stated is None:
        raise centre_or_corner(table.entry.place())
    return layout, cells
