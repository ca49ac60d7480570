"""Class lists, colour tables and image lists, in the config or in small files."""

import re
from dataclasses import replace
from typing import Any

from evalpipe.config.sources import Classes, ClassFile, Colors, TextFile
from evalpipe.config.yaml_text import parse_yaml
from evalpipe.io.formats.json_text import read_json
from evalpipe.io.formats.labels import Numbering, check_class_count, tidy
from evalpipe.io.formats.tables import read_small_table
from evalpipe.io.storage.store import Entry, Store
from evalpipe.model.errors import InputError, examples, repeated
from evalpipe.model.roles import CLASSES, IMAGE_LIST, Role

TREE_ENDINGS = (".yaml", ".yml", ".json")
_CHANNELS = {"r": ("r", "red"), "g": ("g", "green"), "b": ("b", "blue")}
_VALUE_AND_NAME = re.compile(r"(?P<value>\d+) *[:,;\t]\s*(?P<name>[^\d\s].*)")


def read_classes(store: Store, role: Role, classes: Classes | None) -> Numbering | None:
    if classes is None:
        return None
    place = f"`{role}`"
    if isinstance(classes, ClassFile):
        entry = store.open(role, classes.path, classes.encoding)
        numbering, place = _read_class_file(entry, classes), entry.place()
        # A model's list may name two classes alike; a plain list that does so has a slip.
        is_runs = CLASSES in store.entries and entry.digests == store.entries[CLASSES].digests
        if is_runs and (entry.ending in TREE_ENDINGS or classes.value is not None):
            numbering = _told_apart(numbering, entry)
    elif isinstance(classes, dict):
        numbering = Numbering.of(classes)
    else:
        numbering = Numbering.from_zero(classes)
    check_class_count(len(numbering.names), place)
    if not numbering.names:
        raise InputError(place, "no class is listed", "List the classes, or leave out the key.")
    # A source may give two of its values one name; the run's own classes must be distinct.
    for texts in (numbering.values, *([numbering.names] if role == CLASSES else [])):
        _refuse_repeats(texts, place)
    return numbering.in_order_of_value()


def read_colors(store: Store, colors: Colors | None) -> dict[str, int]:
    """Class name to colour as 0xRRGGBB, in the order of the rows."""
    if colors is None:
        return {}
    if isinstance(colors, TextFile):
        entry = store.open(Role("colors"), colors.path, colors.encoding)
        table = read_small_table(entry, ["name", *_CHANNELS])
        names = table.texts(table.require("name", ("name", "class", "label"))).to_list()
        channels = [table.numbers(table.require(*channel)) for channel in _CHANNELS.items()]
        for channel in channels:
            table.refuse(
                ~channel.is_in([float(i) for i in range(256)]), channel, "is not in 0..255"
            )
        rows, place = [[int(c) for c in row] for row in zip(*channels, strict=True)], entry.place()
    else:
        names, rows, place = list(colors), list(colors.values()), "`colors`"
    _refuse_repeats(names, place)
    _refuse_repeats([str(row) for row in rows], place)
    return {name: r << 16 | g << 8 | b for name, (r, g, b) in zip(names, rows, strict=True)}


def read_image_list(store: Store, file: TextFile | None) -> dict[str, str] | None:
    """Image name to the number that follows it in ImageNet's lists ('' where there is none)."""
    if file is None:
        return None
    entry = store.open(IMAGE_LIST, file.path, file.encoding)
    lines = entry.lines()
    if not lines:
        raise InputError(entry.place(), "the list is empty", "Write one image name a line.")
    numbered = [re.fullmatch(r"(\S+)\s+(-?\d+)", line) for line in lines]
    pairs = [(m.group(1), m.group(2)) for m in numbered if m]
    if len(pairs) < len(lines) or len(dict(pairs)) < len(pairs):  # names such as "photo 12"
        pairs = [(line, "") for line in lines]
    _refuse_repeats([name for name, _ in pairs], entry.place())
    return dict(pairs)


def _read_class_file(entry: Entry, file: ClassFile) -> Numbering:
    if entry.ending in TREE_ENDINGS:
        return _from_tree(entry)
    if file.name is None and file.value is None:
        lines = [line.strip() for line in entry.text().strip().splitlines()]
        lines = lines[::2] if not any(lines[1::2]) else lines  # a blank line after each name
        if "" in lines:
            raise InputError(
                f"{entry.place()}, after '{lines[lines.index('') - 1]}'",
                "a blank line leaves it unclear which number the next class has",
                "Remove the line, or give the unused number a name.",
            )
        if lines and re.search(r"(^|[,;\t])\s*name\s*($|[,;\t])", lines[0], re.IGNORECASE):
            raise InputError(
                entry.place(),
                f"the first line, '{lines[0]}', looks like a table's header",
                "Name its columns: `classes: {path: ..., name: <column>, value: <column>}`.",
            )
        numbered = [match for line in lines if (match := _VALUE_AND_NAME.fullmatch(line))]
        if len(numbered) == len(lines):
            return Numbering([tidy(m["name"]) for m in numbered], [m["value"] for m in numbered])
        return Numbering.from_zero([tidy(line) for line in lines])
    wanted = {"name": file.name or "name", "value": file.value, "alias": file.alias}
    table = read_small_table(entry, [column for column in wanted.values() if column])
    columns = {
        role: table.texts(table.require(role, (column,))).to_list()
        for role, column in wanted.items()
        if column
    }
    values = columns.get("value", Numbering.from_zero(columns["name"]).values)
    return Numbering(columns["name"], values, columns.get("alias", []))


def _from_tree(entry: Entry) -> Numbering:
    """Ultralytics' data.yaml, a Hugging Face config.json, or only the list or the mapping."""
    if entry.ending == ".json":
        tree = read_json(entry, Any)
    else:
        tree = parse_yaml(entry.text(), entry.place()).tree
    if isinstance(tree, dict):
        tree = tree.get("names", tree.get("id2label", tree))
    numbering = Numbering.in_tree(tree)
    if numbering is None or "" in numbering.names:
        raise InputError(
            entry.place(),
            "it holds no list of names, and no mapping from number to name",
            "Put one under `names` or `id2label`, or write the classes in the config.",
        )
    return numbering


def _told_apart(numbering: Numbering, entry: Entry) -> Numbering:
    """ImageNet's bird and machine become `crane (134)` and `crane (517)`."""
    shared = set(repeated(numbering.names))
    pairs = zip(numbering.names, numbering.values, strict=True)
    names = [f"{name} ({value})" if name in shared else name for name, value in pairs]
    renamed = [new for old, new in zip(numbering.names, names, strict=True) if old != new]
    if entry.role == CLASSES:
        entry.findings.add("classes_told_apart", len(renamed), classes=examples(renamed))
    return replace(numbering, names=names)


def _refuse_repeats(texts: list[str], place: str) -> None:
    if twice := repeated(texts):
        raise InputError(place, f"listed more than once: {examples(twice)}", "List each once.")
