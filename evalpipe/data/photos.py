"""Small copies of the photographs in the `images` folder, for the worst cases."""

import io
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from evalpipe.data.image_index import ImageIndex
from evalpipe.data.job import Job
from evalpipe.io.formats.images import PHOTO_ENDINGS, opened, upright_size, viewable
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, examples
from evalpipe.model.roles import IMAGES

if TYPE_CHECKING:
    from PIL.Image import Image

LONG_SIDE = 480
_HEADER_BYTES = 128 << 10


def photo_folder(job: Job) -> Entry | None:
    """Return the config's `images`, or the image folder of an Ultralytics data set."""
    if job.config.images is None:
        return job.store.entries.get(IMAGES)
    return job.store.open(IMAGES, job.config.images)


def find_photos(job: Job, names: Sequence[str]) -> dict[str, "Image"]:
    """Only files listed in the folder are opened, whatever path a sample's id spells."""
    if (entry := photo_folder(job)) is None:
        return {}
    files, photos = entry.files(PHOTO_ENDINGS), {}
    for name, index in zip(names, ImageIndex(files).find(names), strict=True):
        if index >= 0:
            try:
                with opened(entry.consult(files[index]), "") as image:
                    photos[name] = viewable(image, "RGB")
            except InputError:  # no number depends on a picture
                entry.unreadable.add(files[index])
    return photos


def photo_size(entry: Entry, name: str) -> tuple[int, int] | None:
    """Return the size after EXIF rotation, from the header if possible; None if it is damaged."""
    with suppress(InputError):
        return upright_size(entry.file(name).head(_HEADER_BYTES), "")
    try:
        return upright_size(entry.consult(name), "")
    except InputError:
        entry.unreadable.add(name)
        return None


def photo_warnings(job: Job) -> list[str]:
    """These are not findings, because results.json must not depend on the photographs."""
    entry = job.store.entries.get(IMAGES)
    if entry is None or not (count := len(entry.unreadable)):
        return []
    return [
        f"{count:,} {'photograph' if count == 1 else 'photographs'} in {entry.place()} could not "
        f"be read and {'was' if count == 1 else 'were'} left out: "
        f"{examples(sorted(entry.unreadable))}."
    ]


def fitted(size: tuple[int, int], long_side: int = LONG_SIDE) -> tuple[int, int]:
    scale = long_side / max(size)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resized(photo: "Image", size: tuple[int, int]) -> "Image":
    from PIL.Image import Resampling

    return photo.resize(
        size, Resampling.NEAREST if size[0] > 2 * photo.width else Resampling.LANCZOS
    )


def encoded(picture: "Image", lossless: bool = False) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG" if lossless else "JPEG", quality=82, subsampling=0)
    return file.getvalue()
