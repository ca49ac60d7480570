"""COCO data for tests: written out by hand, or drawn at random."""

import numpy as np
from pycocotools import mask


def box(bbox, image=1, label=1, **more):
    return {"image_id": image, "category_id": label, "bbox": list(bbox), **more}


def found(bbox, score=0.9, image=1, label=1, **more):
    return box(bbox, image, label, score=score, **more)


def data_set(objects, images=1, classes=("cat",), size=(1000, 1000)):
    classes = classes if isinstance(classes, dict) else dict(enumerate(classes, 1))
    return {
        "images": [
            {"id": i, "file_name": f"im{i:03}.jpg", "width": size[0], "height": size[1]}
            for i in range(1, images + 1)
        ],
        "categories": [{"id": i, "name": name} for i, name in classes.items()],
        "annotations": [
            {"id": i, "iscrowd": 0, "area": o["bbox"][2] * o["bbox"][3], **o}
            for i, o in enumerate(objects, 1)
        ],
    }


def encoded(pixels):
    rle = mask.encode(np.asfortranarray(pixels, np.uint8))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def random_scene(seed, ties_in_an_image=True, masks=False):
    """Boxes on a coarse grid, so that IoUs tie, land on thresholds and on the size bands' ends.

    Class d has only detections, e has only truth, and f has neither.
    """
    rng = np.random.default_rng(seed)
    images, step = int(rng.integers(4, 10)), int(rng.choice([2, 8, 16, 32]))

    def anywhere():
        return np.append(rng.integers(0, 4, 2), rng.integers(1, 6, 2)) * step

    objects, results = [box(anywhere().tolist(), 1, 5), box(anywhere().tolist(), 2, 1)], []
    for image in range(1, images + 1):
        boxes = [(anywhere(), int(rng.integers(1, 4))) for _ in range(rng.choice([0, 1, 4, 9]))]
        objects += [box(b.tolist(), image, c, iscrowd=int(rng.random() < 0.15)) for b, c in boxes]
        count = rng.choice([0, 3, 12, 40]) if image > 1 else 5
        scores = rng.integers(1, 8, count) / 8 if ties_in_an_image else rng.permutation(40) / 40
        for score in scores[:count].tolist():
            near, label = anywhere(), int(rng.integers(1, 5))
            if boxes and rng.random() < 0.7:
                near, own = boxes[rng.integers(len(boxes))]
                near = near + rng.choice([0, 0, 0, step // 2, step], 4)
                label = own if rng.random() < 0.8 else label
            results.append(found(near.tolist(), score, image, label))
    rng.shuffle(objects)
    rng.shuffle(results)
    truth = data_set(objects, images, "abcdef", (10 * step, 11 * step))
    rng.shuffle(truth["images"])
    if masks:
        for record in truth["annotations"] + results:
            x, y, w, h = record.pop("bbox")
            polygon = [[x, y, x + w, y, x + w, y + h, x + w / 3, y + h]]
            rle = mask.frPyObjects(polygon, 11 * step, 10 * step)[0]
            as_rle = "score" in record or record["iscrowd"]
            record["segmentation"] = rle | {"counts": rle["counts"].decode()} if as_rle else polygon
    return truth, results


def repeated(truth, results, weights):
    """Image i, `weights[i - 1]` times over."""

    def copies(records, key):
        return [
            record | {key: record[key] * 100 + copy}
            for record in records
            for copy in range(weights[record[key] - 1])
        ]

    annotations = copies(truth["annotations"], "image_id")
    annotations = [record | {"id": i} for i, record in enumerate(annotations, 1)]
    more = {"images": copies(truth["images"], "id"), "annotations": annotations}
    return truth | more, copies(results, "image_id")
