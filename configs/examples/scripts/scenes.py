"""Make data/scenes: canvases of held-out digits, and what two simple detectors find in them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw
from pycocotools import mask as rle
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

OUT = Path(__file__).resolve().parents[1] / "data" / "scenes"
SEED = 0
NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SCENES, WIDTH, HEIGHT = 60, 192, 144
BORDER = 255
EIGHT_NEIGHBOURS = np.ones((3, 3), dtype=bool)

Mask = NDArray[np.bool_]
Ink = NDArray[np.float64]  # 0 is paper and 1 is full ink


@dataclass(frozen=True)
class Instance:
    label: int  # the digit plus one, since 0 is the background
    mask: Mask
    score: float = 1.0


@dataclass(frozen=True)
class Detector:
    """Blur, threshold, then classify each connected component by its shape."""

    classifier: LogisticRegression
    blur: float
    thresholds: tuple[float, ...]

    def detect(self, ink: Ink) -> list[Instance]:
        smooth = ndimage.gaussian_filter(ink, self.blur)
        found = []
        for threshold in self.thresholds:
            components, count = ndimage.label(smooth > threshold, EIGHT_NEIGHBOURS)
            for mask in (components == index + 1 for index in range(count)):
                if mask.sum() < 30:  # specks of noise
                    continue
                scores = self.classifier.predict_proba([describe(mask)])[0]
                found.append(Instance(int(scores.argmax()) + 1, mask, round(scores.max(), 5)))

        # Each threshold finds most digits again, so keep the best of the masks that overlap.
        kept: list[Instance] = []
        for one in sorted(found, key=lambda instance: -instance.score):
            if all(overlap(one.mask, other.mask) < 0.55 for other in kept):
                kept.append(one)
        return kept


def overlap(a: Mask, b: Mask) -> float:
    return float((a & b).sum() / (a | b).sum())


def resize(image: Ink | Mask, width: int, height: int) -> Ink:
    resized = Image.fromarray(image.astype(np.float32)).resize(
        (width, height), Image.Resampling.BILINEAR
    )
    return np.asarray(resized, dtype=np.float64)


def bounds(mask: Mask) -> tuple[slice, slice]:
    rows, columns = ndimage.find_objects(mask.astype(np.uint8))[0]
    return rows, columns


def describe(mask: Mask) -> Ink:
    """The shape at 8 x 8 and its aspect ratio, which do not depend on its size."""
    crop = mask[bounds(mask)]
    return np.append(resize(crop, 8, 8), min(crop.shape[1] / crop.shape[0], 1.0))


def fit(images: Ink, digits: NDArray[np.int64]) -> LogisticRegression:
    shapes = [describe(resize(image, 40, 40) > 0.4) for image in images]
    return LogisticRegression(max_iter=1000).fit(shapes, digits)


def glyph(image: Ink, height: int, stretch: float) -> Ink:
    ink = resize(image, round(height * stretch), height)
    # Steepening the edges makes an enlarged digit look drawn and not blurred.
    ink = np.clip((ink - 0.4) * 4 + 0.5, 0, 1)
    return ink[bounds(ink > 0)]


def clutter(rng: np.random.Generator) -> Ink:
    """Stray pen strokes, which belong to no class."""
    canvas = Image.new("F", (WIDTH, HEIGHT))
    for _ in range(rng.integers(0, 4)):
        points = rng.uniform(0, (WIDTH, HEIGHT)) + rng.uniform(-14, 14, (3, 2))
        ImageDraw.Draw(canvas).line(points.ravel().tolist(), fill=0.7, width=3)
    return np.asarray(canvas, dtype=np.float64)


def compose(
    rng: np.random.Generator, glyphs: list[tuple[int, Ink]], noisy: bool
) -> tuple[Ink, list[Instance]]:
    ink = clutter(rng)
    taken = np.zeros((HEIGHT, WIDTH), dtype=bool)
    objects = []
    for label, shape in glyphs:
        height, width = shape.shape
        # Some digits may touch another, which merges their components.
        gap = 0 if rng.random() < 0.6 else 4
        blocked = ndimage.maximum_filter(taken, 2 * gap + 1)
        for _ in range(50):
            top, left = rng.integers(0, (HEIGHT - height + 1, WIDTH - width + 1))
            layer = np.zeros_like(ink)
            layer[top : top + height, left : left + width] = shape
            mask = layer > 0.5
            if not (mask & blocked).any():
                ink = np.maximum(ink, layer * rng.uniform(0.38, 1.0))
                taken |= mask
                objects.append(Instance(label, mask))
                break
    if noisy:
        # Coarse grain compresses far better than noise in every pixel.
        ink = ink + np.kron(rng.normal(0, 0.14, (HEIGHT // 2, WIDTH // 2)), np.ones((2, 2)))
    # Eight grey levels keep the files small. The detectors see exactly what is saved.
    return np.rint(np.clip(ink, 0, 1) * 7) / 7, objects


def label_map(instances: list[Instance]) -> NDArray[np.uint8]:
    labels = np.zeros((HEIGHT, WIDTH), dtype=np.uint8)
    for instance in sorted(instances, key=lambda instance: instance.score):
        labels[instance.mask] = instance.label
    return labels


def truth_map(objects: list[Instance]) -> Image.Image:
    """A palette image with an ignored outline around each object, as in PASCAL VOC."""
    labels = label_map(objects)
    labels[ndimage.binary_dilation(labels > 0) & (labels == 0)] = BORDER
    palette = np.zeros((256, 3), dtype=np.uint8)
    palette[1:11] = [ImageColor.getrgb(f"hsl({36 * digit}, 70%, 50%)") for digit in range(10)]
    palette[BORDER] = 224
    image = Image.fromarray(labels)
    image.putpalette(palette.tobytes())
    return image


def record(image_id: int, instance: Instance, *fields: str) -> dict[str, Any]:
    encoded = rle.encode(np.asfortranarray(instance.mask, dtype=np.uint8))
    values = {
        "bbox": rle.toBbox(encoded).astype(int).tolist(),
        "area": int(instance.mask.sum()),
        "iscrowd": 0,
        "score": instance.score,
        "segmentation": {"size": encoded["size"], "counts": encoded["counts"].decode()},
    }
    return {"image_id": image_id, "category_id": instance.label} | {f: values[f] for f in fields}


def save_png(image: Image.Image, folder: str, stem: str) -> None:
    (OUT / folder).mkdir(parents=True, exist_ok=True)
    image.save(OUT / folder / f"{stem}.png", optimize=True)


def save_json(content: object, stem: str) -> None:
    (OUT / f"{stem}.json").write_text(json.dumps(content) + "\n", encoding="utf-8")


def main() -> None:
    rng = np.random.default_rng(SEED)
    digits = load_digits()
    x, y = digits.images / 16, digits.target
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, stratify=y, random_state=SEED)
    detectors = {
        "predictions": Detector(fit(x[train], y[train]), blur=1.0, thresholds=(0.25, 0.5)),
        "baseline": Detector(fit(x[train[:100]], y[train[:100]]), blur=0.0, thresholds=(0.5,)),
    }

    unused = iter(test)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    found: dict[str, list[tuple[int, Instance]]] = {name: [] for name in detectors}
    for image_id in range(1, SCENES + 1):
        stem = f"scene-{image_id:02d}"
        noisy = image_id % 2 == 0
        sizes = [(int(size), 1.0) for size in np.sort(rng.uniform(4, 9.5, 6) ** 2)[::-1]]
        if image_id % 15 == 0:
            sizes = []
        elif image_id % 7 == 0:
            # COCO's bands go by mask area, and only a wide digit has 96 x 96 pixels of ink.
            sizes = [(HEIGHT, 1.6), (20, 1.0), (16, 1.0)]
        glyphs = [
            (int(y[row]) + 1, glyph(x[row], *size))
            for size, row in zip(sizes, unused, strict=False)
        ]
        ink, objects = compose(rng, glyphs, noisy)

        save_png(Image.fromarray(np.rint(255 * (1 - ink)).astype(np.uint8)), "images", stem)
        save_png(truth_map(objects), "masks/truth", stem)
        images.append(
            {
                "id": image_id,
                "file_name": f"{stem}.png",
                "width": WIDTH,
                "height": HEIGHT,
                "background": "noisy" if noisy else "clean",
            }
        )
        for one in objects:
            fields = record(image_id, one, "bbox", "area", "iscrowd", "segmentation")
            # Ids start at 1 because pycocotools reads a match to id 0 as no match.
            annotations.append({"id": len(annotations) + 1} | fields)
        for name, detector in detectors.items():
            instances = detector.detect(ink)
            found[name] += [(image_id, one) for one in instances]
            save_png(Image.fromarray(label_map(instances)), f"masks/{name}", stem)

    categories = [{"id": index, "name": name} for index, name in enumerate(NAMES, start=1)]
    info = {"description": "UCI handwritten digits pasted on synthetic canvases"}
    truth = {"info": info, "images": images, "categories": categories, "annotations": annotations}
    save_json(truth, "truth")
    conditions = pl.DataFrame(images).select(
        pl.col("file_name").str.strip_suffix(".png").alias("id"), "background"
    )
    conditions.write_csv(OUT / "conditions.csv")
    for name, suffix in {"predictions": "", "baseline": "_baseline"}.items():
        # Masks go without boxes: given both, pycocotools takes a detection's area from its box.
        for kind, field in {"detections": "bbox", "instances": "segmentation"}.items():
            save_json([record(*pair, "score", field) for pair in found[name]], kind + suffix)


if __name__ == "__main__":
    main()
