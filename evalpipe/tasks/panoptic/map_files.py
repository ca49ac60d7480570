"""Finds the file that each `file_name` means."""

from dataclasses import replace

from evalpipe.config.sources import Source
from evalpipe.data.image_index import ImageIndex, path_key, without_suffix
from evalpipe.io.formats.label_maps import LABEL_MAP_ENDINGS
from evalpipe.io.formats.panoptic.coco import NAME_BOTH, json_file
from evalpipe.io.formats.panoptic.segment_set import SegmentSet
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, examples

NO_FILE = ""


def with_files(written: SegmentSet, entry: Entry, source: Source) -> SegmentSet:
    """Only files listed in the folder are opened, whatever path a `file_name` spells."""
    files, wanted = entry.listing(LABEL_MAP_ENDINGS), written.names
    if not files:
        raise InputError(
            entry.place(json_file(entry)),
            "its maps of segment ids were not found",
            f"Put them in a folder with the JSON file's name, less .json. Or: {NAME_BOTH}",
        )
    # Photographs of the same names may lie beside the maps.
    endings = tuple({name[name.rfind(".") :].lower() for name in wanted})
    files = [name for name in files if name.lower().endswith(endings)] or files
    folder = _common_folder(files)
    found = ImageIndex([name.removeprefix(folder) for name in files]).find(wanted).tolist()
    maps = [files[at] if at >= 0 else NO_FILE for at in found]
    unused = [name.removeprefix(folder) for name in sorted(set(files).difference(maps))]
    side = entry.role.side
    entry.findings.add("maps_not_listed", len(unused), side=side, files=examples(unused))
    names = without_suffix(list(map(path_key, wanted)), source.suffix)
    return replace(written, names=names, maps=maps)


def _common_folder(files: list[str]) -> str:
    folder = files[0][: files[0].find("/") + 1]
    return folder if all(name.startswith(folder) for name in files) else ""
