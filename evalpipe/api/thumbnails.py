"""Small copies of the photographs, and the layers that a task paints over them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from evalpipe.data.image_index import ImageIndex
from evalpipe.data.photos import encoded, fitted, resized
from evalpipe.io.formats.images import PHOTO_ENDINGS, opened, viewable
from evalpipe.io.storage.store import Entry
from evalpipe.metrics.items import Items
from evalpipe.model.errors import InputError
from evalpipe.parallel.executor import Executor
from evalpipe.runs.folder.staging import write_files

LONG_SIDE = 720
_SUSPECTS_SHARE = 0.25  # of the thumbnails

Layers = Callable[[int], dict[str, bytes]]


def worth_a_picture(items: Items, size: int, most: int, as_share: bool) -> list[int]:
    """The likeliest suspects, then the worst samples."""
    every = pl.DataFrame({"sample": pl.int_range(size, eager=True)})
    ranked = every.join(items.by_sample(as_share), on="sample", how="left")
    suspects = ranked.drop_nulls("suspicion").sort("suspicion", "sample", descending=[True, False])
    worst = ranked.sort(
        "errors", "suspicion", "sample", descending=[True, True, False], nulls_last=True
    )
    first = suspects["sample"].head(int(most * _SUSPECTS_SHARE))
    return list(dict.fromkeys([*first, *worst["sample"].head(most)]))[:most]


def write_thumbnails(
    entry: Entry | None,
    ids: Sequence[str],
    chosen: Sequence[int],
    layers: Layers | None,
    folder: Path,
    executor: Executor,
) -> dict[int, dict[str, Any]]:
    """For each sample that has any: its files by panel, and its photograph's own size."""
    files = entry.files(PHOTO_ENDINGS) if entry else []
    photo_of = ImageIndex(files).find(ids)  # of all ids, so that one rule pairs them as in the run

    def write(sample: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        panels = {f"{name}.png": data for name, data in (layers(sample) if layers else {}).items()}
        if entry and photo_of[sample] >= 0:
            try:
                with opened(entry.consult(files[photo_of[sample]]), "") as image:
                    photo = viewable(image, "RGB")
            except InputError:  # the command counts the samples that are left without one
                pass
            else:
                found["size"] = photo.size
                small = resized(photo, fitted(photo.size, min(LONG_SIDE, max(photo.size))))
                panels["photo.jpg"] = encoded(small)
        named = {f"pictures/{sample}-{name}": data for name, data in panels.items()}
        write_files(folder, named)
        return found | {Path(panel).stem: name for panel, name in zip(panels, named, strict=True)}

    written = executor.map(write, chosen, "Making thumbnails")
    return {sample: found for sample, found in zip(chosen, written, strict=True) if found}
