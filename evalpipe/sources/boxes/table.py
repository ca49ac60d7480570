"""Boxes in a table, one a row, and Open Images CSV."""

import polars as pl

from evalpipe.errors import InputError, examples, try_each
from evalpipe.sources.boxes.box_set import NUMBERS, BoxSet, Request, with_usable_sizes
from evalpipe.sources.tables import Table, read_table

_USUAL = {
    "image": ("image", "image_id", "imageid", "image_name", "filename", "file_name", "file", "id"),
    "label": ("label", "labelname", "class", "class_name", "category", "category_id", "name"),
    "score": ("score", "confidence", "conf"),
    "x1": ("x1", "xmin", "x_min"),
    "y1": ("y1", "ymin", "y_min"),
    "x2": ("x2", "xmax", "x_max"),
    "y2": ("y2", "ymax", "y_max"),
    "x": ("x", "left"),
    "y": ("y", "top"),
    "cx": ("cx", "x_center"),
    "cy": ("cy", "y_center"),
    "w": ("w", "width"),
    "h": ("h", "height"),
    "box": ("box", "bbox"),
    "area": ("area",),
    "crowd": ("crowd", "iscrowd", "isgroupof"),
    "difficult": ("difficult",),
    "image_width": ("image_width", "width"),
    "image_height": ("image_height", "height"),
}
_LAYOUTS = {
    "xyxy": ("x1", "y1", "x2", "y2"),
    "xywh": ("x", "y", "w", "h"),
    "cxcywh": ("cx", "cy", "w", "h"),
}
BOX_HEADERS = [name for names in _USUAL.values() for name in names]


def read_box_table(request: Request) -> BoxSet:
    table = read_table(request.entry, request.source, BOX_HEADERS, may_be_empty=request.scored)
    is_open_images = request.source.format == "openimages" or bool(
        table.column("LabelName") and table.column("ImageID")
    )
    if is_open_images:
        request.entry.format = "openimages"
    roles = ["image", "label", *(["score"] if request.scored else [])]
    named = dict(zip(roles, try_each(lambda r: table.require(r, _USUAL[r]), roles), strict=True))
    box_format, cells = _box_cells(table, request.source.box_format)

    image, label = table.texts(named["image"]), table.keys(named["label"])
    numbers = try_each(lambda column: table.to_numbers(column, optional=True), cells)
    columns = {"image": image, "label": label, **dict(zip(NUMBERS, numbers, strict=True))}
    if request.scored:
        columns["score"] = table.numbers(named["score"], optional=True)
    # A row with only an image's name lists an image that has no box.
    has_box = pl.DataFrame(columns).select(pl.any_horizontal(pl.exclude("image").is_not_null()))[
        :, 0
    ]
    for name, column in columns.items():
        shown = column.alias(named.get(name) or column.name)
        table.refuse(column.is_null() & has_box, shown, "leaves the box incomplete", "Fill it in.")
    if not request.scored:
        if area := table.find("area", _USUAL["area"]):
            columns["area"] = table.numbers(area, optional=True)
        for flag in ("crowd", "difficult"):
            if found := table.find(flag, _USUAL[flag]):
                columns[flag] = table.flags(found)

    sizes = {"name": image}
    for side in ("width", "height"):
        found = table.find(f"image_{side}", _USUAL[f"image_{side}"], [c.name for c in cells])
        sizes[side] = (
            table.numbers(found, True) if found else pl.repeat(None, len(image), eager=True)
        )
    kept = has_box.arg_true()
    return BoxSet(
        pl.DataFrame(columns).filter(has_box),
        lambda row: table.place(kept[row]),
        box_format,
        normalized=is_open_images,
        images=with_usable_sizes(
            pl.DataFrame(sizes).unique("name", keep="first", maintain_order=True)
        ),
        image_fields=table.frame.with_columns(name=image) if request.fields else None,
    )


def _box_cells(table: Table, stated: str | None) -> tuple[str, list[pl.Series]]:
    before = dict(table.entry.columns)
    found = {
        layout: [table.find(role, _USUAL[role]) for role in roles]
        for layout, roles in _LAYOUTS.items()
    }
    table.entry.columns = before
    complete = [layout for layout, columns in found.items() if all(columns)]
    if complete:
        chosen = [layout for layout in complete if set(_LAYOUTS[layout]) & set(table.named)]
        layout = stated if stated in complete else (chosen or complete)[0]
        return layout, [table.frame[table.require(r, _USUAL[r])] for r in _LAYOUTS[layout]]
    box = table.find("box", _USUAL["box"])
    if box is None:
        raise InputError(
            table.entry.place(),
            f"no columns hold a box; the columns are {examples(table.frame.columns, most=12)}",
            "Name them x1 y1 x2 y2, x y w h or cx cy w h, or map them with `columns`.",
        )
    if stated is None:
        raise InputError(
            table.entry.place(),
            f"the column '{box}' does not say what its four numbers are",
            "Add `box_format` to this source: xyxy, xywh or cxcywh.",
        )
    cells = table.number_lists(box) if table.frame.height else [table.frame[box].cast(pl.Null)] * 4
    if len(cells) != len(NUMBERS):
        raise InputError(
            table.entry.place(), f"'{box}' has {len(cells)} numbers a box", "Give four."
        )
    return stated, cells
