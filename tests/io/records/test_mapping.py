"""`records` and `columns` read any JSON, and say what they leave out."""

import json
import random

import pytest

from evalpipe import InputError, evaluate
from tests.io.boxes.test_damage import damaged
from tests.io.records import layouts
from tests.io.records.layouts import (
    BOXES,
    COCO,
    CORNERS,
    LAYOUTS,
    NESTED,
    SCENE,
    WRITERS,
    corners,
    images,
    read,
    saved,
)

QUICK = {"intervals": False, "diagnostics": False}
CAT = {"label": "cat", "box": {"x": 1, "y": 2, "w": 3, "h": 4}}


@pytest.mark.parametrize("form", BOXES)
def test_every_form_of_a_box(write, form):
    box, box_format = BOXES[form]
    boxes, _ = read(saved(write, layouts.nested(box)), box_format=box_format, **NESTED)
    assert corners(boxes) == CORNERS


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_keeps_the_image_without_objects(write, layout):
    files, mapping = LAYOUTS[layout]
    boxes, findings = read(saved(write, files), **mapping)
    assert (corners(boxes), images(boxes)) == (CORNERS, list(SCENE))
    assert [code for code, finding in findings.items() if finding.level == "warning"] == []


def test_a_header_gives_sizes_and_slices_and_the_rest_is_named(write):
    size = "$['원천 정보'].해상도"
    columns = {**NESTED["columns"], "image_width": size, "image_height": size}
    path = saved(write, layouts.nested(layouts.sides))
    boxes, findings = read(path, records=NESTED["records"], columns=columns)
    assert boxes.images.rows() == [(name, 200, 100) for name in SCENE]
    assert boxes.image_fields["날씨"].to_list() == ["맑음"] * 4
    listed = findings["json_fields_unscored"].details["fields"]
    assert ("날씨" in listed, "파일명" in listed, "해상도" in listed) == (True, True, False)


def test_dotted_paths_and_a_lone_object(write):
    row = {"kind": {"a.b": ["cat"]}, "at": [1, 2, 4, 6, 0.5]}
    columns = {"label": "kind.a.b", "x1": "at.0", "y1": "at[1]", "x2": "at.2", "y2": "@.at[3]"}
    path = saved(write, {"a.json": {"object": row}, "b.json": {"object": [row]}})
    boxes, _ = read(path, records="$.object[*]", columns=columns)
    assert corners(boxes) == [(image, "cat", 1, 2, 4, 6) for image in "ab"]


def test_a_filter_leaves_out_images(write):
    data = [{"n": n, "set": s, "o": o} for n, s, o in [("a", 1, [CAT]), ("b", 1, []), ("c", 2, [])]]
    path = write("t.json", data)
    boxes, _ = read(path, records="$[?@.set == 1].o[*]", columns={"image": "$[*].n"})
    assert images(boxes) == ["a", "b"]


def test_files_of_one_name_are_one_image_unless_told(write):
    write("t/x/a.json", [CAT])
    path = write("t/y/a.json", [CAT]).parent.parent
    boxes, findings = read(path, records="$[*]")
    assert (images(boxes), len(boxes.rows), "json_files_merged" in findings) == (["a"], 2, True)
    assert images(read(path, records="$[*]", columns={"image": "$path"})[0]) == ["x/a", "y/a"]


@pytest.mark.parametrize(
    ("other", "code", "doubt"),
    [
        ({"O": [CAT]}, "json_other_layout", True),
        ({}, "json_without_records", False),
        (json.dumps({"o": [CAT]})[:-1] + ', "o": []}', "json_repeated_keys", True),
        ({"o": [CAT | {"attributes": {"ignore": 1}}]}, "fields_not_applied", True),
        ({"o": [CAT], "info": {"rotation": 90}}, "fields_not_applied", True),
    ],
)
def test_what_may_change_the_meaning_is_reported(write, other, code, doubt):
    _, findings = read(saved(write, {"a.json": {"o": [CAT]}, "b.json": other}), records="$.o[*]")
    assert (findings[code].level, findings[code].doubt) == ("warning", doubt)


@pytest.mark.parametrize(
    ("row", "keys", "words"),
    [
        ({"label": "cat", "box": [1, 2, 3, 4]}, {}, r"b.json, at \$.o\[1\]: (?s:.*)`box_format`"),
        ({"label": "cat", "box": [1, 2, 3, 4, 30]}, {}, "5 numbers"),
        ({"label": "cat", "box": [10, 20, 30, 40, 0.9, 1]}, {}, "6 numbers"),
        ({"label": "cat", "box": [[1, 2, 3, 4], [5, 6, 7, 8]]}, {}, "`records`"),
        ({"label": "cat", "box": "1,2,x,4"}, {}, "1,2,x,4"),
        ({"label": "cat", "box": CAT["box"] | {"angle": 30}}, {}, "`angle` is 30"),
        ({"label": "cat"}, {}, r"b.json, at \$.o\[1\]"),
        (CAT, {"columns": {"label": "lable"}}, "(?s)'lable'.*'label'"),
        (CAT, {"columns": {"label": "box"}}, "'box' holds"),
        (CAT, {"columns": {"label": "$.names[*]"}}, r"b.json: '\$.names"),
        (CAT, {"columns": {"label": "$.kinds[*].n"}}, r"a.json: '\$.kinds"),
        (CAT, {"records": "$.o"}, r"records: \$.o\[\*\]"),
        (CAT, {"records": "$.p[*]"}, r"records: \$.p\["),
        (CAT, {"records": "o[*]"}, r"`records` is 'o\["),
    ],
)
def test_refusals_name_the_place_and_the_cause(write, row, keys, words):
    header = {"names": ["cat"], "kinds": [{"n": "cat"}, {"n": "dog"}]}
    path = saved(write, {"a.json": {"o": [CAT], **header}, "b.json": {"o": [CAT, row], **header}})
    with pytest.raises(InputError, match=words):
        read(path, **{"records": "$.o[*]", **keys})


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("in_one_file", [False, True])
def test_a_detectors_output_needs_no_mapping(write, writer, in_one_file):
    results = {image: WRITERS[writer](objects) for image, objects in reversed(SCENE.items())}
    files = {"0.json": WRITERS[writer]([])} | {f"{i}.json": r for i, r in results.items()}
    if in_one_file:
        files = {"all.json": {f"{image}.jpg": result for image, result in results.items()}}
    sources = {"truth": str(write("t.json", COCO)), "predictions": saved(write, files, "p")}
    results = evaluate({"task": "detection", "protocol": "coco", **sources, **QUICK})
    assert results.metrics["map"].value == pytest.approx(1)
    assert not results.open_doubts


def test_output_that_cannot_be_scored_is_refused(write):
    with pytest.raises(InputError, match=r"p\.json: .* image"):
        read(write("p.json", [WRITERS["hugging_face"](SCENE["a"])]), scored=True)
    [turned] = WRITERS["ultralytics"](SCENE["b"])
    turned["box"] |= {"x3": 1, "y3": 9, "x4": 0, "y4": 3}
    with pytest.raises(InputError, match=r"(?s)rotated_detection.*Ultralytics"):
        read(write("b.json", [turned]), scored=True)


def test_classification_from_a_file_a_sample(write):
    for name, label, sex in [("a", "1", "F"), ("b", 0, "F"), ("c", 1, "M"), ("d", "0", "M")]:
        write(f"t/{name}.json", {"환자": {"성별": sex}, "판독": [{"결과": label}]})
    scores = {"a.png": 0.9, "b.png": 0.2, "c.png": 0.4, "d.png": 0.1}
    write("p.json", {"out": {name: {"p": {"0": 1 - p, "1": p}} for name, p in scores.items()}})
    results = evaluate(
        {
            "task": "binary",
            "truth": {"path": "t", "records": "$.판독[*]", "columns": {"label": "결과"}},
            "predictions": {
                "path": "p.json",
                "records": "$.out.*",
                "columns": {"id": "$key", "scores": "p"},
            },
            "slices": ["성별"],
            **QUICK,
        }
    )
    assert (results.metrics["accuracy"].value, results.metrics["roc_auc"].value) == (0.75, 1)
    assert [part.metrics["accuracy"].value for part in results.slices["성별"].values()] == [1, 0.5]


DAMAGED = {name: (files, mapping, False) for name, (files, mapping) in LAYOUTS.items()}
DAMAGED |= {
    name: (layouts.a_file_an_image(lambda _, objects, f=writer: f(objects)), {}, True)
    for name, writer in WRITERS.items()
}


@pytest.mark.parametrize("case", DAMAGED)
def test_a_damaged_file_is_read_or_refused(write, case):
    files, mapping, scored = DAMAGED[case]
    path, rng, refused = saved(write, files), random.Random(case), 0
    name, content = next(iter(files.items()))
    for _ in range(30):
        write(f"truth/{name}", damaged(json.dumps(content), rng))
        try:
            boxes, _ = read(path, scored, **mapping)
        except InputError:
            refused += 1
        else:
            assert boxes.rows.select(*"abcd").null_count().sum_horizontal().item() == 0
    assert refused
