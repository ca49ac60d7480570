"""One scene in the layouts of labelling projects and of detectors' output."""

from evalpipe.config.sources import Source
from evalpipe.io.formats.boxes import Request, read_boxes
from evalpipe.io.storage.store import Store
from evalpipe.model.roles import PREDICTIONS, TRUTH

# By image: the class, x, y, width and height. The last image has no object.
SCENE = {
    "a": [("고양이", 20, 10, 40, 30), ("개", 100, 50, 30, 20)],
    "b": [("개", 5, 5, 10, 80)],
    "c": [],
}
CORNERS = sorted(
    (image, label, x, y, x + w, y + h) for image in SCENE for label, x, y, w, h in SCENE[image]
)
CLASSES = ["고양이", "개"]


def a_file_an_image(content):
    return {f"{image}.json": content(image, objects) for image, objects in SCENE.items()}


def nested(box):
    """`box` writes x, y, w and h."""
    return a_file_an_image(
        lambda image, objects: {
            "원천 정보": {"파일명": "IMG_0.jpg", "해상도": "200*100", "날씨": "맑음"},
            "학습": {"객체": [{"클래스명": label, "좌표": box(*rest)} for label, *rest in objects]},
        }
    )


def outline(x, y, w, h):
    return [(x + w, y + h), (x, y + h), (x + 1, y + 1), (x, y), (x + w, y)]


def numbered(*box):
    points = list(enumerate(outline(*box), 8))
    return {f"{a}좌표{n}": point[i] for n, point in points[::-1] for i, a in enumerate("XY")}


BOXES = {
    "list": (lambda *box: list(box), "xywh"),
    "texts": (lambda *box: [str(number) for number in box], "xywh"),
    "text": (lambda *box: "{}, {},{} ,{}".format(*box), "xywh"),
    "wrapped": (lambda *box: [list(box)], "xywh"),
    "sizes": (lambda x, y, w, h: {"높이": h, "X좌표": str(x), "Y좌표": y, "너비": w}, None),
    "corners": (lambda x, y, w, h: {"xtl": x, "ytl": y, "xbr": x + w, "ybr": y + h}, None),
    "centre": (lambda x, y, w, h: {"cx": x + w / 2, "cy": y + h / 2, "w": w, "h": h}, None),
    "two points": (lambda x, y, w, h: [[x + w, y], [x, y + h]], None),
    "points": (outline, None),
    "named points": (lambda *box: [{"x": x, "y": y} for x, y in outline(*box)], None),
    "flat points": (lambda *box: [n for point in outline(*box) for n in point], None),
    "points as text": (lambda *box: ";".join(f"{x},{y}" for x, y in outline(*box)), None),
    "axes": (lambda *box: dict(zip("xy", zip(*outline(*box), strict=True), strict=True)), None),
    "numbered points": (numbered, None),
    "mixed": (lambda *box: list(box) if box[0] == 20 else outline(*box), "xywh"),
}
NESTED = {"records": "$.학습.객체[*]", "columns": {"label": "클래스명", "box": "좌표"}}


def sides(x, y, w, h):
    return {"x": x, "y": y, "w": w, "h": h}


def items(objects):
    return [{"class": label, "bbox": sides(*box)} for label, *box in objects]


def by_class(objects):
    return {c: [sides(*box) for label, *box in objects if label == c] or [{}] for c in CLASSES}


# The files, and the mapping that reads them.
LAYOUTS = {
    "header": (nested(sides), NESTED),
    "class is the key": (
        a_file_an_image(lambda _, objects: {"상자": by_class(objects)}),
        {"records": "$.상자.*[*]", "columns": {"label": "$key"}},
    ),
    "images in a list": (
        {"all.json": {"data": [{"pic": f"{i}.jpg", "found": items(o)} for i, o in SCENE.items()]}},
        {"records": "$.data[*].found[*]", "columns": {"image": "$.data[*].pic"}},
    ),
    "image is the key": (
        {"all.json": {f"{image}.jpg": {"found": items(o)} for image, o in SCENE.items()}},
        {"records": "$.*.found[*]", "columns": {"image": "$key"}},
    ),
    "both are keys": (
        {"all.json": {f"{image}.jpg": by_class(objects) for image, objects in SCENE.items()}},
        {"records": "$.*.*[*]", "columns": {"image": "$key", "label": "$key"}},
    ),
    "lists side by side": (
        a_file_an_image(
            lambda _, o: {"label": [c for c, *_ in o], "rects": [sides(*b) for _, *b in o]}
        ),
        {"records": "$.rects[*]", "columns": {"label": "$.label[*]"}},
    ),
    "joined by ids": (
        {
            "all.json": {
                "images": [{"id": i, "file": f"{'cba'[i]}.jpg"} for i in (1, 2, 0)],
                "categories": [{"id": 7, "name": "개"}, {"id": 3, "name": "고양이"}],
                "objects": [
                    {
                        "image_id": "cba".index(i),
                        "category_id": 3 + 4 * (c == "개"),
                        "box": sides(*b),
                    }
                    for i in SCENE
                    for c, *b in SCENE[i]
                ],
            }
        },
        {
            "records": "$.objects[*]",
            "columns": {"image": "$.images[*].file", "label": "$.categories[*].name"},
        },
    ),
}


def _hugging_face(objects):
    return [
        {"score": 0.9, "label": c, "box": {"xmin": x, "ymin": y, "xmax": x + w, "ymax": y + h}}
        for c, x, y, w, h in objects
    ]


def _ultralytics(objects):
    return [
        {
            "name": c,
            "class": 5,
            "confidence": 0.9,
            "box": {"x1": x, "y1": y, "x2": x + w, "y2": y + h},
        }
        for c, x, y, w, h in objects
    ]


def _mmdetection(objects):
    return {
        "labels": [CLASSES.index(label) for label, *_ in objects],
        "scores": [0.9] * len(objects),
        "bboxes": [[x, y, x + w, y + h] for _, x, y, w, h in objects],
    }


def _roboflow(objects):
    found = [
        {"x": x + w / 2, "y": y + h / 2, "width": w, "height": h, "confidence": 0.9, "class": c}
        for c, x, y, w, h in objects
    ]
    return {"image": {"width": 200, "height": 100}, "predictions": found}


WRITERS = {f.__name__[1:]: f for f in (_hugging_face, _ultralytics, _mmdetection, _roboflow)}
COCO = {
    "images": [{"id": i, "file_name": f"{name}.jpg"} for i, name in enumerate(SCENE)],
    "categories": [{"id": 7, "name": "고양이"}, {"id": 1, "name": "개"}],
    "annotations": [
        {"id": box[0], "image_id": i, "category_id": 1 if label == "개" else 7, "bbox": box}
        for i, objects in enumerate(SCENE.values())
        for label, *box in objects
    ],
}


def saved(write, files, folder="truth"):
    paths = [write(f"{folder}/{name}", content) for name, content in files.items()]
    return str(paths[0] if "all.json" in files else paths[0].parent)


def read(path, scored=False, **keys):
    """The boxes, and the findings by code."""
    store, source = Store(), Source.model_validate({"path": str(path), **keys})
    entry = store.open_source(PREDICTIONS if scored else TRUTH, source)
    boxes = read_boxes(Request(entry, source, scored, fields=True))
    return boxes, {finding.code: finding for finding in store.findings.found}


def corners(boxes):
    def of(a, b, c, d):
        if boxes.box_format == "cxcywh":
            return a - c / 2, b - d / 2, a + c / 2, b + d / 2
        return (a, b, a + c, b + d) if boxes.box_format == "xywh" else (a, b, c, d)

    rows = boxes.rows.select("image", "label", *"abcd").rows()
    return sorted((image.removesuffix(".jpg"), label, *of(*box)) for image, label, *box in rows)


def images(boxes):
    return sorted(name.removesuffix(".jpg") for name in boxes.images["name"])
