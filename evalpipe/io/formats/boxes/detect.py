"""Detects the format of a source of boxes from its path and its first bytes."""

import re
from dataclasses import dataclass

from evalpipe.io.formats.boxes import dota
from evalpipe.io.formats.boxes.box_set import Request
from evalpipe.io.formats.boxes.mapped_json import Writer, writer_of
from evalpipe.io.formats.boxes.text import is_note_file
from evalpipe.io.formats.boxes.voc import VOC_RESULT_PREFIX
from evalpipe.io.formats.json_text import json_bytes
from evalpipe.io.formats.tables import format_by_ending
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError

_ENDINGS = (".xml", ".json", ".txt")
_LABEL_STUDIO = re.compile(rb'"(original_width|was_cancelled|total_annotations)"\s*:')
_KITTI_LINE = re.compile(
    rb"(\xef\xbb\xbf)?\s*[A-Za-z][\w-]*([ \t]+[-+.\deE]+){14,15}[ \t]*(\r|\n|$)"
)
_REGIONS = re.compile(rb'"(result|completed_by|total_annotations|annotation_id|\w+labels)"\s*:')
_FILES_TRIED = 50
_BYTES_TRIED = 1 << 20  # a brush stroke's runs may come first


@dataclass(frozen=True)
class Detected:
    format: str
    why: str = ""  # empty if the config or a table's file ending gives the format
    data: bytes | None = None  # the JSON file's content, if detection had to read it
    is_mapped: bool = False  # JSON that `records` reads
    writer: Writer | None = None  # the tool that wrote the files, if its mapping is built in


def detect_format(request: Request) -> Detected:
    entry, source = request.entry, request.source
    if source.data is not None:
        return Detected("frame")
    if source.records is not None:
        return Detected("json", is_mapped=True)
    if source.format == "json" and entry.is_folder:
        return _detect_writer_in_folder(request) or Detected("json", is_mapped=True)
    is_json_file = not entry.is_folder and format_by_ending(entry) == "json"
    if is_json_file and source.format in (None, "json"):
        data = json_bytes(entry)
        if by_writer := _detect_writer(request, "", data):
            return by_writer
        name, why = _detect_json(data, bool(source.columns) or source.format == "json")
        return Detected(name, why, data)
    if source.format is not None:
        return Detected(source.format)
    if entry.is_folder:
        return _detect_folder(request)
    if entry.ending == ".xml":
        return _detect_xml(entry, "")
    if VOC_RESULT_PREFIX.match(entry.name):
        return Detected("voc_results", "its name is that of a VOC result file")
    if dota.RESULT_PREFIX.match(entry.name) and entry.ending == ".txt":
        return Detected("dota", "its name is that of a DOTA result file")
    return Detected(format_by_ending(entry))


def _detect_writer(request: Request, name: str, data: bytes) -> Detected | None:
    maps_a_box = {"box", "x1", "x", "cx"} & set(request.source.columns)
    writer = None if maps_a_box else writer_of(request.entry, name, data)
    if writer is None:
        return None
    why = f"it has {writer.sign}, as {writer.name} writes them"
    return Detected("json", why, is_mapped=True, writer=writer)


def _detect_writer_in_folder(request: Request) -> Detected | None:
    """Detect the tool from the first file that holds more than an empty list."""
    entry = request.entry
    for name in entry.listing([".json"]):
        data = entry.consult(name)
        if b"{" in data:
            return _detect_writer(request, name, entry.decode(data, name).encode())
    return None


def _detect_json(data: bytes, prefer_table: bool) -> tuple[str, str]:
    is_list = data[:4096].lstrip()[:1] == b"["
    if not prefer_table and _is_label_studio(data):
        return "labelstudio", "it has the keys of a Label Studio export"
    if not is_list:
        if b'"annotations"' in data:
            return "coco", "it has the key `annotations`"
        if b'"shapes"' in data:
            return "labelme", "it has the key `shapes`"
        return "coco", "it is a JSON object without the keys of another format"
    if b"{" not in data:
        return "coco", "it is a JSON list without objects"
    may_be_coco = not prefer_table and b'"category_id"' in data
    if may_be_coco and re.search(rb'"(bbox|segmentation|keypoints)"', data):
        return "coco", "its records have `category_id`, and `bbox`, `segmentation` or `keypoints`"
    return "json", "it is a JSON list without the keys of COCO results"


def _is_label_studio(data: bytes) -> bool:
    """`original_width` alone is not enough, since COCO files and tables may have it too."""
    start = data[:_BYTES_TRIED]
    has_signs = _LABEL_STUDIO.search(start) and _REGIONS.search(start)
    return bool(has_signs) and b'"category_id"' not in data


def _detect_xml(entry: Entry, name: str) -> Detected:
    if b"<annotations" in entry.consult(name).replace(b"\0", b""):
        return Detected("cvat", "its XML has the root <annotations>")
    return Detected("voc", "it is XML without CVAT's root <annotations>")


def _detect_folder(request: Request) -> Detected:
    entry = request.entry
    names = entry.listing(_ENDINGS)
    beside_project = request.truth is not None and request.truth.project
    if not names and not beside_project:
        fix = "Check `path` and `task`."
        raise InputError(
            entry.place(),
            "the folder holds no .xml, .json or .txt file",
            f"{fix} If the model found nothing, set `format: yolo`." if request.scored else fix,
            "no_data",
        )
    by_ending = {end: [name for name in names if name.lower().endswith(end)] for end in _ENDINGS}
    commonest = max(by_ending, key=lambda ending: len(by_ending[ending])) if names else ".txt"
    names = by_ending[commonest]
    if commonest == ".xml":
        return _detect_xml(entry, names[0])
    if commonest == ".json":
        if by_writer := _detect_writer_in_folder(request):
            return by_writer
        name, why = _detect_json(
            entry.consult(names[0]).replace(b"\0", b"").removeprefix(b"\xef\xbb\xbf"), False
        )
        return Detected(name, f"{why} (judged by '{names[0]}')")
    if any(VOC_RESULT_PREFIX.match(name.rpartition("/")[2]) for name in names):
        return Detected("voc_results", "its files are named like VOC result files")
    texts = (entry.consult(name) for name in names[:_FILES_TRIED] if not is_note_file(entry, name))
    first = next((text for text in texts if text.strip()), b"")
    are_results = any(dota.RESULT_PREFIX.match(name.rpartition("/")[2]) for name in names)
    if are_results and request.scored and dota.RESULT_START.match(first):
        return Detected("dota", "its files are named like DOTA result files")
    if dota.TRUTH_START.match(first):
        return Detected("dota", "its lines hold eight numbers and a class")
    if _KITTI_LINE.match(first):
        return Detected("kitti", "its lines hold a name and 14 or 15 numbers")
    if request.source.box_format is not None:
        return Detected("text", "it holds .txt files, and `box_format` is set")
    if not request.scored and "data.yaml" in entry.listing([".yaml"]):
        raise InputError(
            entry.place(),
            "this folder holds a whole data set",
            "Name its data.yaml as `truth`.",
            "ambiguous_input",
        )
    if beside_project:
        return Detected("yolo", "it holds .txt files, and the truth is an Ultralytics data set")
    if request.shape in ("rotated_box", "keypoint"):
        if request.scored and dota.RESULT_START.match(first) and first.lstrip()[:1].isalpha():
            return Detected("dota", "its lines hold a name and nine numbers")
        return Detected("yolo", "it holds .txt files that are not DOTA's")
    raise InputError(
        entry.place(),
        "a folder of .txt files does not say what its numbers are",
        "Add `format: yolo` (class cx cy w h [score]), `format: text` with `box_format` "
        "(class [score] a b c d), `format: kitti` or `format: voc_results`.",
        "missing_setting",
    )
