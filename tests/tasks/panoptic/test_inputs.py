"""Panoptic files and batches: their layouts, their faults, and the commands on them."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from evalpipe import Evaluator, InputError, evaluate
from tests.io.boxes.test_damage import damaged
from tests.tasks.panoptic.support import (
    CATEGORIES,
    codes,
    colours_of,
    config,
    doubts,
    edit,
    image,
    png,
    saved,
    segment,
)

TRUTH = [
    image("1111 2222", segment(1, area=4, iscrowd=0), segment(2, 3, area=4, iscrowd=0)),
    image("1111 0000", segment(1, 2, area=4, iscrowd=0)),
]
FOUND = [image("5556 6666", segment(5), segment(6, 3)), image("7777 7700", segment(7, 2))]
PQ = (3 / 4 + 4 / 5 + 1) / 3


@pytest.fixture
def settings(write):
    return config(write, TRUTH, FOUND)


def pq(settings):
    return evaluate(settings).metrics["pq"].value


def first(tree):
    return tree["annotations"][0]


def test_the_maps_may_lie_in_a_zip_in_another_folder_or_beside_the_json(settings):
    assert pq(settings) == pytest.approx(PQ)
    shutil.move("predictions", "all/maps")
    with pytest.raises(InputError, match="predictions") as raised:
        pq(settings)
    assert raised.value.code == "file_not_found"
    assert pq(settings | {"predictions": ["predictions.json", "all/maps"]}) == pytest.approx(PQ)
    shutil.make_archive("predictions", "zip", "all")
    assert pq(settings) == pytest.approx(PQ)
    shutil.move("predictions.json", "all")
    assert pq(settings | {"predictions": "all"}) == pytest.approx(PQ)


@pytest.mark.parametrize("form", ["RGB", "RGBA", "P", "I;16"])
def test_every_png_gives_the_same_ids(settings, write, form):
    ids = np.where(FOUND[0][0] == 5, 300, 6 if form == "I;16" else 70000)
    saved(write, "predictions", [image(ids, segment(300), segment(int(ids[1, 0]), 3)), FOUND[1]])
    picture = Image.fromarray(ids.astype(np.uint16) if form == "I;16" else colours_of(ids))
    write("predictions/im1.png", png(picture.quantize(2) if form == "P" else picture.convert(form)))
    assert pq(settings) == pytest.approx(PQ)


FAULTS = [
    ("invalid_value", "im1.png", lambda t: first(t)["segments_info"].pop()),
    ("invalid_value", "im1: 9", lambda t: first(t)["segments_info"].append(segment(9))),
    ("duplicate", "predictions.json", lambda t: first(t)["segments_info"].append(segment(5))),
    ("unknown_class", "'9'", lambda t: first(t)["segments_info"][0].update(category_id=9)),
    ("unmatched_samples", "'im2'", lambda t: t["annotations"].pop()),
    ("duplicate", "image_id", lambda t: first(t).update(image_id=2)),
    ("file_not_found", "'other'", lambda t: first(t).update(file_name="other.png")),
    ("missing_column", "`segments_info`", lambda t: t.update(annotations=[{"bbox": []}])),
]


@pytest.mark.parametrize(("code", "fact", "change"), FAULTS)
def test_faults_are_named(settings, code, fact, change):
    edit(settings["predictions"], change)
    with pytest.raises(InputError, match=fact) as raised:
        pq(settings)
    assert raised.value.code == code


def test_another_size_is_refused(write):
    with pytest.raises(InputError, match=r"1×2.*2×1"):
        pq(config(write, [image("11")], [image("1 1")]))


def test_images_can_be_left_out(settings, write):
    edit(settings["predictions"], lambda tree: tree["annotations"].pop())
    for keys in (
        {"on_missing": "exclude"},
        {"exclude": [{"id": "2", "reason": "Blurred"}]},
        {"image_list": write("list.txt", "im1.jpg\n")},
    ):
        results = evaluate(settings | keys)
        assert results.metrics["pq"].value == pytest.approx((3 / 4 + 4 / 5) / 2)
        assert results.accounting.counts["objects_left_out"] == 1
        assert "maps_not_listed" in codes(results)


def test_every_field_is_accounted_for(settings):
    edit(settings["truth"], lambda t: first(t)["segments_info"][0].update(ignore=1, mood="calm"))
    found = {finding.code: finding.message for finding in evaluate(settings).findings}
    assert "'ignore'" in found["fields_not_applied"]
    assert "'mood'" in found["fields_unknown"]


@pytest.mark.parametrize("written", [int, float, str])
def test_an_images_field_slices_it_and_is_not_called_unused(settings, written):
    images = [{"id": written(2), "site": "b"}, {"id": written(1), "site": "a"}]
    edit(settings["truth"], lambda tree: tree.update(images=images))
    results = evaluate(
        settings | {"criteria": [{"metric": "pq", "slice": {"site": "b"}, "min": 1}]}
    )
    assert results.verdict == "pass"
    assert "fields_unknown" not in codes(results)


def test_the_field_of_a_gap_is_not_called_unused(settings):
    images = [{"id": 2, "site": "b"}, {"id": 1, "site": "a"}]
    edit(settings["truth"], lambda tree: tree.update(images=images))
    results = evaluate(settings | {"criteria": [{"metric": "pq", "gap": "site", "max": 0.99}]})
    assert [gap.column for gap in results.gaps] == ["site"]
    assert "fields_unknown" not in codes(results)


def test_two_runs_compare(settings, cli, run, write):
    better = saved(write, "better", TRUTH)
    folders = [
        run(settings | {"diagnostics": True, **keys}).folder
        for keys in ({}, {"predictions": better})
    ]
    done = cli("compare", *folders)
    assert done.status == 0, done.stderr
    assert f"{PQ:.4f}" in done.stdout


def test_ids_that_contradict_the_file_names_are_a_doubt(settings):
    def swap(tree):
        for annotation in tree["annotations"]:
            annotation["image_id"] = 3 - annotation["image_id"]

    edit(settings["predictions"], swap)
    assert "image_id_or_file" in doubts(evaluate(settings))


def test_category_ids_from_0_are_refused_with_the_line_that_fixes_them(write):
    shifted = [
        (ids, [{**s, "category_id": s["category_id"] - 1} for s in own]) for ids, own in FOUND
    ]
    settings = config(write, TRUTH, shifted)
    with pytest.raises(InputError, match="label_offset: 1"):
        pq(settings)
    fixed = {"path": settings["predictions"], "label_offset": 1}
    assert pq(settings | {"predictions": fixed}) == pytest.approx(PQ)


def test_without_isthing_only_the_groups_are_undefined(settings):
    edit(settings["truth"], lambda tree: tree["categories"][0].pop("isthing"))
    metrics = evaluate(settings).metrics
    assert metrics["pq"].value == pytest.approx(PQ)
    assert metrics["pq_things"].value is metrics["pq_stuff"].value is None


def test_batches_give_the_same_value(settings):
    against_file = Evaluator({key: settings[key] for key in ("task", "truth", "intervals")})
    classes = {category["id"]: category["name"] for category in CATEGORIES}
    alone = Evaluator({"task": "panoptic", "classes": classes, "intervals": False})
    for number, (truth, (ids, segments)) in enumerate(zip(TRUTH, FOUND, strict=True), 1):
        info = [{"id": s["id"], "label_id": s["category_id"], "score": 0.9} for s in segments]
        found = {"segmentation": ids.astype(np.float32), "segments_info": info}
        against_file.update(predictions=[found], ids=[number])
        alone.update(truth=[truth], predictions=[found])
    for evaluator in (against_file, alone):
        assert evaluator.compute().metrics["pq"].value == pytest.approx(PQ)
    in_memory = {"data": dict(zip(("im1", "im2"), FOUND, strict=True))}
    assert pq(settings | {"predictions": in_memory}) == pytest.approx(PQ)


def test_init_run_explore_and_verify(settings, cli, run, write):
    assert cli("init", "truth.json", "predictions.json").status == 0
    done = run(Path("evalpipe.yaml"))
    assert done.value("pq") == pytest.approx(PQ)
    assert cli("explore", done.folder, "--out", "explored").status == 0
    assert cli("verify", done.folder).status == 0
    write("predictions/im2.png", png(colours_of(image("7777 7000")[0])))
    changed = cli("verify", done.folder)
    assert changed.status != 0
    assert "im2.png has changed" in changed.stdout + changed.stderr


def test_dask_gives_the_same_values(settings, run):
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        done = run(settings, "--scheduler", cluster.scheduler_address)
    assert done.value("pq") == pytest.approx(PQ)


@pytest.mark.parametrize("name", ["truth.json", "predictions.json", "predictions/im1.png"])
def test_damage_gives_a_result_or_an_input_error(settings, write, name):
    rng, clean, refused = random.Random(name), Path(name).read_bytes(), 0
    for _ in range(25):
        if name.endswith(".json"):
            write(name, damaged(clean.decode(), rng))
        else:
            at = rng.randrange(len(clean))
            write(name, clean[:at] + bytes([clean[at] ^ 1 << rng.randrange(8)]) + clean[at + 1 :])
        try:
            value = pq(settings | {"diagnostics": True})
        except InputError:
            refused += 1
        else:
            assert 0 <= value <= 1 if name.endswith(".json") else value == pytest.approx(PQ)
    assert refused
