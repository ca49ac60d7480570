"""`init` on JSON of unknown layouts, in other encodings, and wherever files lie."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from evalpipe import evaluate
from evalpipe.init.json_mapping import box_mapping
from evalpipe.init.json_survey import survey
from evalpipe.io.storage.store import Store
from evalpipe.model.roles import TRUTH
from tests.io.records import layouts
from tests.io.records.layouts import BOXES, CORNERS, LAYOUTS, SCENE, corners, images, read, saved

CONFIG = Path("evalpipe.yaml")
FOUND = "image,label,score,x1,y1,x2,y2\n" + "".join(
    f"{image}.jpg,{label},0.9,{x1},{y1},{x2},{y2}\n" for image, label, x1, y1, x2, y2 in CORNERS
)
CASES = {name: (files, None) for name, (files, _) in LAYOUTS.items()}
CASES |= {name: (layouts.nested(box), box_format) for name, (box, box_format) in BOXES.items()}


def scored(metric):
    config = yaml.safe_load(CONFIG.read_text(encoding="utf-8"))
    return evaluate(config | {"intervals": False, "diagnostics": False}).metrics[metric].value


@pytest.mark.parametrize("case", CASES)
def test_the_proposed_mapping_reads_every_box_and_image(write, case):
    files, box_format = CASES[case]
    path = saved(write, files)
    reading = box_mapping(survey(Store().open(TRUTH, path)), scored=False).reading("truth")
    columns = {key.split(".")[2]: value for key, (value, _) in reading.items() if "columns" in key}
    records = reading["truth.records"][0]
    boxes, _ = read(path, records=records, columns=columns, box_format=box_format)
    assert (corners(boxes), images(boxes)) == (CORNERS, list(SCENE))


def test_a_zip_of_cp949_files_beside_utf8_shards(cli, write):
    for name, content in layouts.nested(BOXES["text"][0]).items():
        write(f"labels/{name}", json.dumps(content, ensure_ascii=False).encode("cp949"))
    shutil.make_archive("data", "zip", ".", "labels")
    header, *rows = FOUND.splitlines(keepends=True)
    for number, row in enumerate(rows):
        write(f"part-{number}.csv", header + row)
    done = cli("init", "data.zip/labels", "part-*.csv")
    assert "--encoding" in done.stderr
    assert ("Next: evalpipe run" in done.stdout, "cannot run yet" in done.stdout) == (False, True)

    done = cli("init", "data.zip/labels", "part-*.csv", "--encoding", "cp949", "--force")
    assert "Next: evalpipe run" in done.stdout, done.stderr
    assert "records: $.학습.객체[*]  # guessed" in CONFIG.read_text("utf-8").replace("'", "")
    assert scored("map") == pytest.approx(1)


def test_a_classification_set_whose_files_hold_boxes_too(cli, write):
    for name, label in zip("abcd", ["탄저병", "정상", "역병", "정상"], strict=True):
        fields = {
            "crop": "고추",
            "state": label,
            "points": [{"xtl": 1, "ytl": 1, "xbr": 5, "ybr": 5}],
        }
        write(f"labels/{name}.json", {"description": {"type": name}, "annotations": fields})
    write("p.csv", "id,pred\na.jpg,탄저병\nb.jpg,정상\nc.jpg,역병\nd.jpg,역병\n")
    assert "Next: evalpipe run" in cli("init", "labels", "p.csv").stdout
    assert scored("accuracy") == 0.75


def test_a_url_stays_a_url(cli):
    import fsspec

    files = fsspec.filesystem("memory")
    files.pipe("/init/t.json", json.dumps({"a": "cat", "b": "dog", "c": "fox"}).encode())
    files.pipe("/init/p.csv", b"id,pred\nc,fox\nb,dog\na,dog\n")
    done = cli("init", "memory://init/t.json", "memory://init/p.csv")
    assert "path: memory://init/t.json" in CONFIG.read_text("utf-8").replace("'", "")
    assert scored("accuracy") == pytest.approx(2 / 3), done.stderr


def test_a_faulty_coco_file_is_not_mapped_around(cli, write):
    faulty = layouts.COCO | {"annotations": [layouts.COCO["annotations"][0] | {"bbox": "?"}]}
    cli("init", write("t.json", faulty), write("p.csv", FOUND))
    text = CONFIG.read_text("utf-8")
    assert ("cannot run yet" in text, "records:" in text) == (True, False)


def test_the_predictions_tell_sizes_from_corners(cli, write):
    write("t/a.json", {"objects": [{"name": "cat", "bbox": [20, 10, 40, 30]}]})
    cli("init", "t", write("p.csv", "image,label,score,x1,y1,x2,y2\na,cat,0.9,20,10,60,40\n"))
    assert "box_format: xywh  # guessed" in CONFIG.read_text("utf-8")
