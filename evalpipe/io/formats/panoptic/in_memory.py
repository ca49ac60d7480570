"""Segments passed from Python, one image at a time, as Transformers and Detectron2 give them."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from evalpipe.config.sources import Source
from evalpipe.io.formats.boxes import Request
from evalpipe.io.formats.boxes.fields import FieldLog
from evalpipe.io.formats.json_text import convert_json, decode_json
from evalpipe.io.formats.memory import data_of, json_of, position_names
from evalpipe.io.formats.panoptic.id_maps import PackedMap
from evalpipe.io.formats.panoptic.segment_set import (
    SegmentRecord,
    SegmentSet,
    log_other_fields,
    segment_rows,
)
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError
from evalpipe.model.roles import TRUTH

_KEYS = ("segmentation", "segments_info")
_FORM = "Give each image as {'segmentation': a map of ids, 'segments_info': [{id, category_id}]}."


class HeldImage(NamedTuple):
    """A copy of one image's segments, which shares no memory with the caller's."""

    id_map: PackedMap
    segments: list[dict[str, Any]]
    other_keys: list[str]


class HeldImages:
    """A plain class, because Pydantic would unpack a list or dataclass in `Source.data`."""

    def __init__(self, images: list[HeldImage], ids: list[str] | None) -> None:
        self.images, self.ids = images, ids


def held_image(value: Any, place: str) -> HeldImage:
    if isinstance(value, list | tuple) and len(value) == len(_KEYS):
        value = dict(zip(_KEYS, value, strict=True))
    if not isinstance(value, Mapping) or any(key not in value for key in _KEYS):
        raise InputError(
            place, "this is not a map of ids with its list of segments", _FORM, "wrong_shape"
        )
    segments = decode_json(json_of(value["segments_info"], place), list[dict[str, Any]], place)
    for segment in segments:
        if "category_id" not in segment and "label_id" in segment:
            segment["category_id"] = segment.pop("label_id")
    convert_json(segments, list[SegmentRecord], place)  # so that an error can name its batch
    others = [str(key) for key in value if key not in _KEYS]
    return HeldImage(PackedMap.of(value["segmentation"], place), segments, others)


def read_in_memory(entry: Entry, source: Source) -> SegmentSet:
    held, entry.format = _held(data_of(source), entry), "arrays"
    names = position_names(len(held.images)) if held.ids is None else held.ids
    log, digest = FieldLog(Request(entry, source, entry.role != TRUTH, "mask")), hashlib.sha256()
    for name, (id_map, segments, other_keys) in zip(names, held.images, strict=True):
        log.check_file(dict.fromkeys(other_keys), (), "")
        log_other_fields(log, segments)
        digest.update(msgspec.json.encode([name, id_map.height, id_map.width, segments]))
        digest.update(id_map.runs().tobytes())
    log.report()
    entry.record("", digest.hexdigest())
    records = [convert_json(image.segments, list[SegmentRecord], "") for image in held.images]
    maps = [image.id_map for image in held.images]
    return SegmentSet(
        names, held.ids, maps, segment_rows(records), lambda image: entry.place(names[image])
    )


def _held(data: Any, entry: Entry) -> HeldImages:
    if isinstance(data, HeldImages):
        return data
    if isinstance(data, Mapping) and data:
        images = [held_image(value, entry.place(str(key))) for key, value in data.items()]
        return HeldImages(images, list(map(str, data)))
    if isinstance(data, Sequence) and data:
        return HeldImages([held_image(v, entry.place(str(i))) for i, v in enumerate(data)], None)
    raise InputError(
        entry.place(), "this is neither a list nor a dict of images", _FORM, "wrong_shape"
    )
