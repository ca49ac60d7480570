"""Workloads of poses and rotated boxes, at the sizes of COCO's and DOTA's validation sets."""

import json
from pathlib import Path

import numpy as np
import polars as pl

CORNERS = [f"{axis}{corner}" for corner in "1234" for axis in "xy"]
DOTA_CLASSES = [f"class_{c}" for c in range(15)]
_SIDE = 2000


def _dump(path: Path, content) -> None:
    path.write_text(json.dumps(content, separators=(",", ":")))


def _images(count: int, width: int, height: int) -> list[dict]:
    return [
        {"id": i + 1, "file_name": f"P{i:04}.png", "width": width, "height": height}
        for i in range(count)
    ]


def keypoints(out: Path, scale: float, rng: np.random.Generator, compact: bool = True) -> None:
    """As a top-down model gives them: about 20 poses an image, most of them near a person."""
    n_images, n_people, n_poses = (int(n * scale) for n in (5000, 11_000, 100_000))
    image = np.sort(rng.integers(0, max(int(0.54 * n_images), 1), n_people))
    size = np.exp(rng.normal(4.3, 0.7, (n_people, 1))).clip(8, 300) * (0.6, 1.4)
    corner = rng.random((n_people, 2)) * ((640, 480) - size)
    points = corner[:, None] + rng.random((n_people, 17, 2)) * size[:, None]
    flags = rng.choice(3, (n_people, 17), p=(0.3, 0.1, 0.6)) * (rng.random((n_people, 1)) < 0.58)
    labelled = np.dstack([points * (flags > 0)[:, :, None], flags]).astype(int)
    annotations = [
        {
            "num_keypoints": int(np.count_nonzero(flags[i])),
            "area": round(0.53 * float(size[i].prod()), 4),
            "iscrowd": int(i % 50 == 0),
            "keypoints": labelled[i].ravel().tolist(),
            "image_id": int(image[i]) + 1,
            "bbox": [*corner[i].round(2).tolist(), *size[i].round(2).tolist()],
            "category_id": 1,
            "id": i + 1,
        }
        for i in range(n_people)
    ]
    lists = {"images": _images(n_images, 640, 480), "categories": [{"id": 1, "name": "person"}]}
    _dump(out / "truth.json", {"info": {}, **lists, "annotations": annotations})

    source = np.sort(rng.integers(0, n_people, n_poses))
    looseness = rng.gamma(2, 0.06, n_poses)
    error = rng.normal(0, 1, (n_poses, 17, 2)) * (looseness[:, None] * size[source])[:, None]
    poses = np.dstack([points[source] + error, rng.random((n_poses, 17))])
    poses = poses.round(3) if compact else poses.astype(np.float32)
    where = np.where(rng.random(n_poses) < 0.7, image[source], rng.integers(0, n_images, n_poses))
    scores = np.exp(-4 * looseness) * rng.beta(4, 1.2, n_poses)
    results = [
        {"image_id": int(i) + 1, "category_id": 1, "keypoints": pose.ravel().tolist(), "score": s}
        for i, pose, s in zip(where, poses, scores.tolist(), strict=True)
    ]
    if compact:
        _dump(out / "predictions.json", results)
        return
    for result, person in zip(results, source, strict=True):
        result["center"] = (corner[person] + size[person] / 2).astype(np.float32).tolist()
        result["scale"] = (size[person] / 200).astype(np.float32).tolist()
    (out / "predictions.json").write_text(json.dumps(results, sort_keys=True, indent=4))


def keypoints_hrnet(out: Path, scale: float, rng: np.random.Generator) -> None:
    """The same poses as HRNet's code saves them: every digit, indented, with each crop."""
    keypoints(out, scale, rng, compact=False)


def _aerial(scale: float, rng: np.random.Generator) -> tuple[int, pl.DataFrame, pl.DataFrame]:
    """The number of images, their objects, and the detections: two near each, and stray ones."""
    n_images, n_objects, n_stray = (max(int(n * scale), 1) for n in (458, 28_853, 60_000))

    def boxes(n: int) -> np.ndarray:
        size = np.exp(rng.normal(3.4, 0.6, (n, 1))) * (1.5, 0.6)
        return np.column_stack([rng.random((n, 2)) * _SIDE, size, rng.uniform(-1.5, 1.5, n)])

    def frame(image: np.ndarray, label: np.ndarray, box: np.ndarray) -> pl.DataFrame:
        box = box.round(4)
        offsets = (box[:, None, 2:4] / 2 * [(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ (1, 1j)
        points = (box[:, :2] @ (1, 1j))[:, None] + offsets * np.exp(1j * box[:, 4:])
        corners = np.dstack([points.real, points.imag]).reshape(-1, 8)
        return pl.DataFrame(corners, CORNERS, orient="row").with_columns(
            image_id=image + 1,
            image=pl.Series([f"P{i:04}" for i in image]),
            category_id=label + 1,
            label=pl.Series(DOTA_CLASSES).gather(label),
            obb=box,
        )

    crowding = rng.gamma(0.4, size=n_images)
    image = rng.choice(n_images, n_objects, p=crowding / crowding.sum())
    image[:n_images] = np.arange(n_images)  # a table names only the images that have a row
    image.sort()
    label = (rng.integers(0, 15, n_images)[image] + rng.poisson(0.6, n_objects)) % 15
    true = boxes(n_objects)
    source = np.repeat(np.arange(n_objects), rng.poisson(2.0, n_objects))
    error = rng.normal(0, 0.08, (len(source), 5)) * rng.gamma(2, 0.6, (len(source), 1))
    near = true[source] + error * np.column_stack(
        [true[source][:, [3, 3, 2, 3]], np.ones(len(source))]
    )
    near[:, 2:4] = near[:, 2:4].clip(1)
    score = np.exp(-4 * np.abs(error).mean(axis=1)) * rng.beta(2, 1.2, len(source))
    detections = frame(
        np.append(image[source], rng.integers(0, n_images, n_stray)),
        np.append(label[source], rng.integers(0, 15, n_stray)),
        np.vstack([near, boxes(n_stray)]),
    ).with_columns(score=np.append(score, rng.beta(1, 8, n_stray)))
    return n_images, frame(image, label, true), detections


def dota(out: Path, scale: float, rng: np.random.Generator) -> None:
    """DOTA's own files. No two scores are equal, since its kit gives those no order."""
    n_images, objects, detections = _aerial(scale, rng)
    objects = objects.with_columns(difficult=(rng.random(len(objects)) < 0.06).astype(int))
    text = {"separator": " ", "include_header": False}
    for folder in ("truth", "predictions"):
        (out / folder).mkdir()
    for (name,), rows in objects.group_by("image"):
        rows = rows.select(pl.col(CORNERS).round(), "label", "difficult")
        rows.write_csv(out / "truth" / f"{name}.txt", **text)
    for (name,), rows in detections.group_by("label"):
        rows = rows.select("image", "score", pl.col(CORNERS).round(2))
        rows.write_csv(out / "predictions" / f"Task1_{name}.txt", **text)
    (out / "images.txt").write_text("".join(f"P{i:04}\n" for i in range(n_images)))


def rotated(out: Path, scale: float, rng: np.random.Generator) -> None:
    """The same scenes as exact rectangles: tables of corners, and hotcoco's JSON."""
    n_images, objects, detections = _aerial(scale, rng)
    objects.select("image", "label", *CORNERS).write_csv(out / "truth.csv", float_precision=10)
    detections.select("image", "label", "score", pl.col(CORNERS).round(10)).write_csv(
        out / "predictions.csv"
    )
    _for_hotcoco(out, n_images, objects, detections)


def yolo_obb(out: Path, scale: float, rng: np.random.Generator) -> None:
    """The same rectangles as YOLO's lines, with digits enough to equal hotcoco's JSON."""
    n_images, objects, detections = _aerial(scale, rng)
    line = [pl.col("category_id") - 1, (pl.col(CORNERS) / _SIDE).round(14)]
    for folder, frame, more in (("truth", objects, []), ("predictions", detections, ["score"])):
        (out / folder).mkdir()
        for (name,), rows in frame.group_by("image"):
            path = out / folder / f"{name}.txt"
            rows.select(*line, *more).write_csv(path, separator=" ", include_header=False)
    _for_hotcoco(out, n_images, objects, detections)


def _for_hotcoco(out: Path, n_images: int, objects: pl.DataFrame, detections: pl.DataFrame) -> None:
    area = pl.col("obb").arr.get(2) * pl.col("obb").arr.get(3)
    shared = ["image_id", "category_id", "obb", area.alias("area")]
    annotations = objects.select(*shared, iscrowd=0).with_row_index("id", 1).to_dicts()
    categories = [{"id": c, "name": name} for c, name in enumerate(DOTA_CLASSES, 1)]
    lists = {"images": _images(n_images, _SIDE, _SIDE), "categories": categories}
    _dump(out / "truth.json", {**lists, "annotations": annotations})
    _dump(out / "predictions.json", detections.select(*shared, "score").to_dicts())
