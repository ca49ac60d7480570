"""The explorer's pictures: small copies of the photographs, and the shapes to draw over them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from evalpipe.data.image_index import ImageIndex
from evalpipe.data.photos import encoded, fitted, resized
from evalpipe.io.formats.images import PHOTO_ENDINGS, opened, viewable
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError
from evalpipe.model.items import Drawing
from evalpipe.parallel.executor import Executor
from evalpipe.report.explorer.data import drawing_content, script
from evalpipe.runs.folder.staging import write_files

LONG_SIDE = 1280


def write_thumbnails(
    photos: Entry | None,
    ids: pl.Series,
    chosen: Mapping[int, int],
    draw: Callable[[int], Drawing] | None,
    folder: Path,
    executor: Executor,
) -> dict[int, dict[str, Any]]:
    """`chosen` maps positions in the explorer to the run's samples, which `ids` names.

    Returns, for each position that has any, its photograph's `size` and whether it has `shapes`.
    """
    files = photos.files(PHOTO_ENDINGS) if photos else []
    # All ids take part, so that they pair with the files by the same rule as in the run.
    photo_of = ImageIndex(files).find(ids.cast(pl.String).to_list()) if files else None

    def write(position: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if draw:
            name, found["shapes"] = f"pictures/{position}", True
            write_files(folder, {f"{name}.js": script(name, drawing_content(draw(position)))})
        if photos and photo_of is not None and (index := photo_of[chosen[position]]) >= 0:
            try:
                with opened(photos.consult(files[index]), "") as image:
                    photo = viewable(image, "RGB")
            except InputError:  # the command counts the samples that are left without one
                return found
            found["size"] = photo.size
            small = resized(photo, fitted(photo.size, min(LONG_SIDE, max(photo.size))))
            write_files(folder, {f"pictures/{position}.jpg": encoded(small)})
        return found

    written = executor.map(write, list(chosen), "Making thumbnails")
    return {position: found for position, found in zip(chosen, written, strict=True) if found}
