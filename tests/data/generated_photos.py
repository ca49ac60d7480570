"""Generated photographs, and copies of them as a data set's copies come about.

`python -m tests.data.generated_photos` measures how well the copies are found.
"""

import io

import numpy as np
from PIL import Image, ImageDraw

from evalpipe.data.checks.image_hashes import HashIndex, as_matrix, perceptual_hash


def photo(seed, size=(160, 120)):
    """Noise with a natural image's 1/f spectrum, under a few shapes."""
    random, (width, height) = np.random.default_rng(seed), size
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 1 / width
    noise = np.fft.irfft2(np.fft.rfft2(random.normal(size=(3, height, width))) / frequency)
    pixels = np.clip(128 + 45 * noise / noise.std(), 0, 255).astype(np.uint8)
    image = Image.fromarray(pixels.transpose(1, 2, 0))
    for shape in random.choice(["ellipse", "rectangle"], 3):
        x, y, w, h = random.random(4) * (width, height, width / 2, height / 2)
        colour = tuple(random.integers(0, 256, 3).tolist())
        getattr(ImageDraw.Draw(image), shape)((x, y, x + w, y + h), colour)
    return image


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


COPIES = {
    "JPEG, quality 90": lambda image: saved(image, "JPEG", quality=90),
    "JPEG, quality 30": lambda image: saved(image, "JPEG", quality=30),
    "WebP, quality 50": lambda image: saved(image, "WEBP", quality=50, method=0),
    "half the size": lambda image: saved(image.reduce(2), compress_level=0),
    "twice the size, JPEG": lambda image: saved(image.resize((320, 240)), "JPEG"),
    "96 by 96, nearest neighbour, JPEG": lambda image: saved(image.resize((96, 96), 0), "JPEG"),
}


def matched(index, files):
    hashes = as_matrix([perceptual_hash(data) for data in files])
    return {
        (q, m)
        for query, match, _ in index.matches(hashes)
        for q, m in zip(query, match, strict=True)
    }


def measure(count):
    """The proportion found of each kind of copy, and that of other images which match any."""
    originals = [photo(seed) for seed in range(count)]
    index = HashIndex(as_matrix([perceptual_hash(saved(image, "BMP")) for image in originals]))
    found = {
        name: sum(query == match for query, match in matched(index, map(copy, originals))) / count
        for name, copy in COPIES.items()
    }
    others = (saved(photo(seed), "BMP") for seed in range(count, 2 * count))
    return found, len({query for query, _ in matched(index, others)}) / count


if __name__ == "__main__":
    print(*measure(500), sep="\nfalse matches: ")
