"""Writes one seeded workload.

    python -m tests.speed.workloads NAME FOLDER [--scale 10]

Each workload is synthetic, with the size and shape of a public benchmark.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from pycocotools import mask

from tests.speed.federated import lvis_v1, openimages
from tests.speed.segments import panoptic
from tests.speed.shape_workloads import dota, keypoints, keypoints_hrnet, rotated, yolo_obb


def _ellipses(boxes: np.ndarray, corners: int) -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    ring = (np.stack([np.cos(angle), np.sin(angle)], axis=1) + 1) / 2
    return (boxes[:, None, :2] + ring * boxes[:, None, 2:]).round(2).reshape(len(boxes), -1)


def _scenes(
    out: Path, scale: float, rng: np.random.Generator, classes: int, stray_shapes: int | None = None
) -> Iterator[pl.DataFrame]:
    """Writes the truth, then yields a model's detections and a looser model's."""
    n_images, n_objects = int(5000 * scale), int(36781 * scale)
    frame = np.array([640.0, 480.0])
    class_share = 1 / np.arange(1, classes + 1) ** 0.9
    class_share /= class_share.sum()

    def boxes(n: int) -> np.ndarray:
        side = np.exp(rng.normal(4.0, 1.0, (n, 1)) + rng.normal(0, 0.3, (n, 2)))
        size = np.clip(side, 2, frame - 1)
        return np.hstack([rng.random((n, 2)) * (frame - size), size])

    crowding = rng.gamma(1.0, size=n_images)
    gt_image = np.sort(rng.choice(n_images, n_objects, p=crowding / crowding.sum()))
    main_class = rng.choice(classes, n_images, p=class_share)
    gt_class = np.where(
        rng.random(n_objects) < 0.55,
        main_class[gt_image],
        rng.choice(classes, n_objects, p=class_share),
    )
    gt_box = boxes(n_objects).round(2)
    is_crowd = rng.random(n_objects) < 0.012
    polygon = _ellipses(gt_box, 24)
    truth = {
        "info": {"description": "synthetic"},
        "images": [
            {"id": i + 1, "file_name": f"{i + 1:012}.jpg", "width": 640, "height": 480}
            for i in range(n_images)
        ],
        "annotations": [
            {
                "segmentation": [polygon[i].tolist()],
                "area": round(float(gt_box[i, 2] * gt_box[i, 3] * np.pi / 4), 4),
                "iscrowd": int(is_crowd[i]),
                "image_id": int(gt_image[i]) + 1,
                "bbox": gt_box[i].tolist(),
                "category_id": int(gt_class[i]) + 1,
                "id": i + 1,
            }
            for i in range(n_objects)
        ],
        "categories": [{"id": c + 1, "name": f"class_{c + 1}"} for c in range(classes)],
    }
    (out / "truth.json").write_text(json.dumps(truth, separators=(",", ":")))

    for looseness in (0.10, 0.11):
        source = np.repeat(np.arange(n_objects), rng.poisson(3.0, n_objects))
        error = rng.normal(0, looseness, (len(source), 4)) * rng.gamma(2, 0.6, (len(source), 1))
        near = gt_box[source] + error * np.tile(gt_box[source, 2:], 2)
        near[:, 2:] = np.maximum(near[:, 2:], 1)
        near_class = np.where(
            rng.random(len(source)) < 0.85, gt_class[source], rng.integers(0, classes, len(source))
        )
        near_score = np.exp(-5 * np.abs(error).mean(axis=1)) * rng.beta(2, 1.2, len(source))
        stray_image = np.repeat(np.arange(n_images), 100)
        n_stray = len(stray_image)
        stray_class = np.where(
            rng.random(n_stray) < 0.4,
            main_class[stray_image],
            rng.choice(classes, n_stray, p=class_share),
        )
        stray = boxes(stray_shapes or n_stray)
        if stray_shapes:
            stray = rng.choice(stray, n_stray)
        detections = pl.DataFrame(
            {
                "image_id": np.concatenate([gt_image[source], stray_image]) + 1,
                "category_id": np.concatenate([near_class, stray_class]) + 1,
                "bbox": np.vstack([near, stray]).round(3),
                "score": np.concatenate([near_score, rng.beta(0.6, 14, n_stray)]).round(5),
            }
        )
        detections = detections.sort("image_id", "score", descending=[False, True])
        yield detections.filter(pl.int_range(pl.len()).over("image_id") < 100)


def coco(out: Path, scale: float, rng: np.random.Generator) -> None:
    """COCO val2017: 5,000 images, 80 classes, 36,781 objects with polygons, 100 boxes an image."""
    for name, found in zip(("predictions", "baseline"), _scenes(out, scale, rng, 80), strict=True):
        found.write_json(out / f"{name}.json")
        columns = (found[key].to_numpy() for key in ("image_id", "bbox", "score", "category_id"))
        np.save(out / f"{name}.npy", np.column_stack(list(columns)))


def lvis(out: Path, scale: float, rng: np.random.Generator) -> None:
    """As `coco`, with 1,200 classes."""
    next(_scenes(out, scale, rng, 1200)).write_json(out / "predictions.json")


def masks(out: Path, scale: float, rng: np.random.Generator, with_boxes: bool = False) -> None:
    """As `coco`, with 100 RLE masks an image. Stray masks share shapes, to be quick to make."""
    found = next(_scenes(out, scale, rng, 80, stray_shapes=5000))
    shapes, shape_of = np.unique(found["bbox"].to_numpy(), axis=0, return_inverse=True)
    rles = mask.frPyObjects(_ellipses(shapes, 12).tolist(), 480, 640)
    counts = pl.Series([rle["counts"].decode() for rle in rles]).gather(shape_of.ravel())
    segmentation = pl.struct(size=pl.lit([480, 640]), counts=counts)
    found = found if with_boxes else found.drop("bbox")
    found.with_columns(segmentation=segmentation).write_json(out / "predictions.json")


def boundary(out: Path, scale: float, rng: np.random.Generator) -> None:
    """As `masks`, with each result's box too, since vernier needs one."""
    masks(out, scale, rng, with_boxes=True)


def dense(out: Path, scale: float, rng: np.random.Generator) -> None:
    """Crowded shelves: 200 images, each with 2,000 objects and 5,000 detections of one class."""
    n_images = max(int(200 * scale), 1)
    image = np.repeat(np.arange(n_images), 2000) + 1
    box = np.hstack([rng.uniform(0, 1940, (len(image), 2)), rng.uniform(20, 60, (len(image), 2))])
    objects = pl.DataFrame({"image_id": image, "bbox": box.round(2)}).with_columns(
        id=pl.int_range(pl.len()) + 1, category_id=1, iscrowd=0, area=box[:, 2] * box[:, 3]
    )
    truth = {
        "info": {"description": "synthetic"},
        "images": [{"id": i + 1, "width": 2000, "height": 2000} for i in range(n_images)],
        "annotations": objects.to_dicts(),
        "categories": [{"id": 1, "name": "item"}],
    }
    (out / "truth.json").write_text(json.dumps(truth, separators=(",", ":")))
    source = np.repeat(np.arange(n_images), 5000) * 2000 + rng.integers(0, 2000, n_images * 5000)
    error = rng.normal(0, 0.1, (len(source), 4))
    found = {
        "image_id": image[source],
        "category_id": 1,
        "bbox": (box[source] + error * np.tile(box[source, 2:], 2)).round(3),
        "score": (np.exp(-5 * np.abs(error).mean(axis=1)) * rng.random(len(source))).round(5),
    }
    pl.DataFrame(found).write_json(out / "predictions.json")


def labels(out: Path, scale: float, rng: np.random.Generator) -> None:
    """ImageNet-21k: a million predicted labels of 21,000 classes."""
    n = int(1_000_000 * scale)
    label = rng.integers(0, 21_000, n)
    predicted = np.where(rng.random(n) < 0.6, label, rng.choice(label, n))
    for name, column in (("truth", label), ("predictions", predicted)):
        pl.DataFrame({"id": np.arange(n), "label": column}).write_parquet(out / f"{name}.parquet")


def binary(out: Path, scale: float, rng: np.random.Generator) -> None:
    """Ten million scored rows, 5% positive, truth and predictions in different orders."""
    n = int(10_000_000 * scale)
    label = (rng.random(n) < 0.05).astype(np.int8)
    score = 1 / (1 + np.exp(-rng.normal(label * 2.5 - 2.5, 1.3)))
    order = rng.permutation(n)
    pl.DataFrame({"id": np.arange(n), "label": label}).write_parquet(out / "truth.parquet")
    pl.DataFrame({"id": order, "score": score[order]}).write_parquet(out / "predictions.parquet")


def regression(out: Path, scale: float, rng: np.random.Generator) -> None:
    """Ten million predicted values, truth and predictions in different orders."""
    n = int(10_000_000 * scale)
    actual, order = 1 + rng.gamma(4, 10, n), rng.permutation(n)
    predicted = (actual + rng.normal(0.5, 5, n))[order]
    pl.DataFrame({"id": np.arange(n), "actual": actual}).write_parquet(out / "truth.parquet")
    pl.DataFrame({"id": order, "predicted": predicted}).write_parquet(out / "predictions.parquet")


def imagenet(out: Path, scale: float, rng: np.random.Generator) -> None:
    """ImageNet-1k val: 50,000 rows of 1,000 class probabilities."""
    n = int(50_000 * scale)
    label = rng.integers(0, 1000, n)
    scores = rng.standard_normal((n, 1000), dtype=np.float32)
    scores[np.arange(n), label] += rng.normal(4.4, 1.3, n)
    np.exp(2 * scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    np.save(out / "truth.npy", label)
    np.save(out / "predictions.npy", scores)


def multilabel(out: Path, scale: float, rng: np.random.Generator) -> None:
    """100,000 rows of 100 label probabilities, with 1% to 20% positives."""
    truth = rng.random((int(100_000 * scale), 100)) < np.geomspace(0.2, 0.01, 100)
    logits = rng.standard_normal(truth.shape, dtype=np.float32) + np.float32(2.5) * truth - 2
    np.save(out / "truth.npy", truth.astype(np.uint8))
    np.save(out / "predictions.npy", 1 / (1 + np.exp(-logits)))


def cityscapes(out: Path, scale: float, rng: np.random.Generator) -> None:
    """Cityscapes val: 500 pairs of 2048 x 1024 label maps, 19 classes, 255 as void."""
    for side in ("truth", "predictions"):
        (out / side).mkdir(exist_ok=True)
    palette = np.append(np.arange(19), 255).astype(np.uint8)
    for i in range(int(500 * scale)):
        field = Image.fromarray(rng.random((5, 9), dtype=np.float32))
        height = np.asarray(field.resize((2048, 1024), Image.Resampling.BICUBIC))
        band = np.clip(height * 10, 0, 9).astype(np.uint8)
        truth = rng.choice(palette, 10)[band]
        predicted = np.roll(np.where(truth == 255, 0, truth), rng.integers(-6, 7, 2), (0, 1))
        Image.fromarray(truth).save(out / "truth" / f"{i:06}.png")
        Image.fromarray(predicted).save(out / "predictions" / f"{i:06}.png")


def volumes(out: Path, scale: float, rng: np.random.Generator) -> None:
    """Eight pairs of 240 × 240 × 155 voxels: a rough tumour in three layers, and stray blobs."""
    import nibabel
    from scipy import ndimage

    side = 96

    def roughness(grain: int) -> np.ndarray:
        return ndimage.zoom(rng.normal(size=(side // grain,) * 3), grain, order=1)

    offsets = np.stack(np.indices((side,) * 3), axis=-1) - side / 2
    for i in range(max(round(8 * scale), 1)):
        depth = np.linalg.norm(offsets / rng.uniform(22, 36, 3), axis=-1) + 0.15 * roughness(8)
        box = tuple(slice(at, at + side) for at in rng.integers(20, [124, 124, 55]))
        for role, error in (("truth", 0), ("predictions", 0.08 * roughness(4))):
            labels = np.zeros((240, 240, 155), np.uint8)
            for x, y, z in rng.integers(0, 150, (3 if role == "predictions" else 0, 3)):
                labels[x : x + 4, y : y + 4, z : z + 4] = rng.integers(1, 4)
            labels[box] = np.array([1, 3, 2, 0])[np.digitize(depth + error, [0.35, 0.6, 1])]
            (out / role).mkdir(exist_ok=True)
            nibabel.Nifti1Image(labels, np.eye(4)).to_filename(out / role / f"{i:06}.nii.gz")


WORKLOADS = {
    make.__name__: make
    for make in (
        coco,
        lvis,
        lvis_v1,
        openimages,
        masks,
        boundary,
        panoptic,
        keypoints,
        keypoints_hrnet,
        dota,
        rotated,
        yolo_obb,
        dense,
        labels,
        binary,
        regression,
        imagenet,
        multilabel,
        cityscapes,
        volumes,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=WORKLOADS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    WORKLOADS[args.name](args.folder, args.scale, np.random.default_rng(0))
