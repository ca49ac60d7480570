"""Label errors planted in public data come to the top. docs/explorer.md states the shares."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from evalpipe.metrics.evidence import Stored
from evalpipe.runs.folder.run_folder import RunFolder
from evalpipe.tasks.spec import task_for
from tests.conftest import ROOT

PLANTED_SHARE, TOP = 0.05, 100


def another(rng, label, classes):
    return rng.choice([name for name in classes if name != label])


def top_suspects(done):
    """As the page lists them: each sample once, by its likeliest item."""
    run = RunFolder.open(done.folder)
    tables = {file.stem: pl.read_parquet(file) for file in done.folder.glob("evidence/*.parquet")}
    items = task_for(run.config.settings).items(
        Stored(tables, list(run.results.classes), run.results.method.resolved)
    )
    ranked = items.rows.drop_nulls("suspicion").sort(
        "suspicion", "sample", descending=[True, False]
    )
    top = ranked.unique("sample", keep="first", maintain_order=True).head(TOP)
    return top.with_columns(id=tables["samples"]["id"].gather(top["sample"]))


def stated(case):
    page = (ROOT / "docs/explorer.md").read_text(encoding="utf-8")
    return int(re.search(rf"^\| {case}.*\| (\d+)% \|$", page, re.MULTILINE)[1])


def test_cifar10(run, reference_data):
    folder, rng = reference_data / "cls-cifar10", np.random.RandomState(0)
    labels = np.load(folder / "labels.npy").astype(np.int64)
    planted = rng.choice(len(labels), round(PLANTED_SHARE * len(labels)), replace=False)
    labels[planted] = [another(rng, label, range(10)) for label in labels[planted]]
    np.save("labels.npy", labels)
    files = {"truth": "labels.npy", "predictions": folder / "probabilities.npy"}
    top = top_suspects(run({"task": "multiclass", "intervals": False} | files))
    found = np.isin(top["id"], planted).sum()
    assert found == stated("CIFAR-10")
    assert found > 10 * PLANTED_SHARE * TOP


def test_voc2007(run, reference_data):
    folder, rng = reference_data / "voc2007-test-1000", np.random.RandomState(0)
    truth = shutil.copytree(folder / "Annotations", Path("truth"), copy_function=shutil.copyfile)
    trees = {file: ElementTree.parse(file) for file in sorted(truth.glob("*.xml"))}
    objects = [(file.stem, item) for file, tree in trees.items() for item in tree.findall("object")]
    classes = sorted({item.findtext("name") for _, item in objects})
    planted = []
    for index in rng.choice(len(objects), round(PLANTED_SHARE * len(objects)), replace=False):
        image, item = objects[index]
        box = [float(item.findtext(f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")]
        planted.append((image, np.array(box)))
        item.find("name").text = another(rng, item.findtext("name"), classes)
    for file, tree in trees.items():
        tree.write(file)
    files = {"truth": truth, "predictions": folder / "results"}
    done = run({"task": "detection", "protocol": "voc2007", "intervals": False} | files)

    def iou(a, b):
        common = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
        return common / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - common)

    found = sum(
        any(
            image == name and iou(box, np.array([x, y, x + w, y + h])) >= 0.5
            for image, box in planted
        )
        for name, x, y, w, h in top_suspects(done).select("id", "x", "y", "w", "h").iter_rows()
    )
    assert found == stated("VOC2007")
    assert found > 10 * PLANTED_SHARE * TOP
