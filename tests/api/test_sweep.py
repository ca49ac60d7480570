"""`sweep` gives each checkpoint the numbers of its own run, and tests each against the best."""

import gc
import json
import re
from pathlib import Path

import pytest
from scipy.stats import chi2

from evalpipe.io.storage.store import Entry
from evalpipe.metrics.evidence import Evidence
from evalpipe.runs.collection import names_from_paths
from tests.conftest import EXAMPLES

WRONG = {"epoch2": 30, "epoch10": 4, "epoch1": 45, "epoch11": 6}  # of 100: the first so many


@pytest.fixture
def checkpoints(write):
    write("truth.csv", "id,label\n" + "".join(f"s{i},{i % 2}\n" for i in range(100)))
    write("sweep.yaml", "task: binary\ntruth: truth.csv\nmetrics: [accuracy]\n")
    rows = {n: [f"s{i},{(i + (i < k)) % 2}\n" for i in range(100)] for n, k in WRONG.items()}
    return [write(f"{n}/val.csv", "id,predicted\n" + "".join(rows[n])) for n in WRONG]


def record():
    return json.loads(Path("out/sweep.json").read_bytes())


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_trend_the_best_and_its_equals(cli, checkpoints, jobs):
    assert cli("sweep", "sweep.yaml", *checkpoints, "--out", "out", "-j", jobs).status == 0
    runs = {run["name"]: run for run in record()["runs"]}
    assert list(runs) == ["epoch1", "epoch2", "epoch10", "epoch11"]
    assert [run["metrics"]["accuracy"]["value"] for run in runs.values()] == [0.55, 0.7, 0.96, 0.94]
    assert record()["best"] == "epoch10"
    for name, rivals in (("epoch1", 3), ("epoch2", 2), ("epoch11", 1)):
        p = chi2.sf(WRONG[name] - WRONG["epoch10"], 1)  # McNemar's, with no error put right
        assert runs[name]["behind"]["p_holm"] == pytest.approx(rivals * p, abs=0, rel=1e-9)
    assert "optimistic" in Path("out/sweep.html").read_text(encoding="utf-8")


def test_the_truth_is_read_once(cli, checkpoints, monkeypatch):
    read, names = Entry.read, []
    monkeypatch.setattr(Entry, "read", lambda e, *more: names.append(e.name) or read(e, *more))
    cli("sweep", "sweep.yaml", *checkpoints, "--out", "out", "-j", 1)
    assert (names.count("truth.csv"), names.count("val.csv")) == (1, 4)


def test_no_checkpoint_leaves_its_evidence_in_memory(cli, checkpoints):
    def alive():
        return sum(Evidence in type(thing).__mro__ for thing in gc.get_objects())

    gc.collect()
    before = alive()
    gc.disable()
    try:
        cli("sweep", "sweep.yaml", *checkpoints, "--out", "out", "-j", 1)
        assert alive() == before
    finally:
        gc.enable()


def test_one_bad_file_does_not_stop_the_rest(cli, checkpoints, write):
    write("epoch1/val.csv", "id,predicted\ns0,1\n")
    done = cli("sweep", "sweep.yaml", *checkpoints, "epoch99/val.csv", "--out", "out", "-j", 1)
    assert done.status == 2
    assert [run["name"] for run in record()["runs"]] == ["epoch2", "epoch10", "epoch11"]
    assert [run["name"] for run in record()["unscored"]] == ["epoch1", "epoch99"]
    assert "no prediction for 99" in done.stderr


def test_a_fault_of_the_truth_is_said_once(cli, checkpoints, write):
    write("truth.csv", "id,label\n")
    done = cli("sweep", "sweep.yaml", *checkpoints, "--out", "out", "-j", 1)
    assert (done.status, done.stderr.count("truth.csv")) == (2, 1)
    assert not Path("out").exists()


def test_a_failing_criterion_is_named(cli, checkpoints):
    criteria = "criteria=[{metric: accuracy, min: 0.99}]"
    done = cli("sweep", "sweep.yaml", *checkpoints, "--set", criteria, "--out", "out", "-j", 1)
    assert (done.status, "FAIL  accuracy >= 0.99: 0.96" in done.stdout) == (1, True)
    assert "Verdict for epoch10: fail" in done.stdout
    assert [run["criteria"][0]["value"] for run in record()["runs"]] == [0.55, 0.7, 0.96, 0.94]


def test_another_metric_and_the_criteria_of_the_best(cli, checkpoints):
    flags = ["--metric", "sensitivity", "--set", "criteria=[{metric: accuracy, min: 0.99}]"]
    assert cli("sweep", "sweep.yaml", *checkpoints, *flags, "--out", "out", "-j", 1).status == 1
    assert record()["metric"] == "recall"
    assert all(run["metrics"]["recall"]["ci"] for run in record()["runs"])


def test_boxes_get_the_numbers_and_findings_of_a_run_of_their_own(cli, run, write):
    scenes = EXAMPLES / "data/scenes"
    files = [scenes / name for name in ("detections.json", "detections_baseline.json")]
    config = {"task": "detection", "protocol": "coco", "truth": str(scenes / "truth.json")}
    config |= {"intervals": {"resamples": 20}, "diagnostics": False}
    assert cli("sweep", write("c.yaml", config), *files, "--out", "out", "-j", 1).status == 0
    for file, swept in zip(files, record()["runs"], strict=True):
        alone = run(config | {"predictions": file}).results
        assert (swept["metrics"], swept["findings"]) == (alone["metrics"], alone["findings"])
    assert sum(bool(entry["behind"] and entry["behind"]["ci"]) for entry in record()["runs"]) == 1


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("/r/e1/val/p.json /r/e2/val/p.json", "e1 e2"),
        ("/r/e1.json.gz /r/e2.json", "e1 e2"),
        ("/r/lr0.1/ /r/lr0.2", "lr0.1 lr0.2"),
        ("/r/a.csv /r/a.npy", "a.csv a.npy"),
        ("/r/p.json /r/old/p.json", "p old/p"),
        ("/r/only.json", "only"),
    ],
)
def test_names_are_what_tells_the_paths_apart(paths, names):
    assert names_from_paths(paths.split()) == names.split()


def test_compare_names_equal_runs_by_their_predictions(cli, run, checkpoints):
    folders = [run(Path("sweep.yaml"), "--set", f"predictions={p}").folder for p in checkpoints[:2]]
    cli("compare", *folders, "--out", "board")
    board = json.loads(Path("board/leaderboard.json").read_bytes())
    assert [entry["name"] for entry in board["runs"]] == ["sweep (epoch10)", "sweep (epoch2)"]


def test_a_checkpoint_on_fewer_samples_is_named_and_cannot_be_best(cli, checkpoints, write):
    write("epoch1/val.csv", "id,predicted\ns0,0\ns1,1\n")
    cli("sweep", "sweep.yaml", *checkpoints, "--out", "out", "-j", 1, "--set", "on_missing=exclude")
    page = Path("out/sweep.html").read_text(encoding="utf-8")
    assert re.search("were left out of: [^.]*epoch1[^.0-9][^.,]*[.]", page)
    assert "Runs on the same" not in page and "ranked last: epoch1." in page
    ranking = [(run["rank"], run["name"]) for run in record()["ranking"]["runs"]]
    assert ranking == [(1, "epoch10"), (2, "epoch11"), (3, "epoch2"), (4, "epoch1")]
    short = record()["runs"][0]
    assert (record()["best"], short["metrics"]["accuracy"]["value"]) == ("epoch10", 1)
    assert (short["behind"], record()["ranking"]["runs"][-1]["lacking"]) == (None, 98)


def test_one_checkpoint_leaves_the_truth_as_it_was_for_the_next(cli, checkpoints, write):
    """`exclude` overwrites a row, and with it an id that is only found later."""
    write("truth.csv", "image_path,label\n" + "".join(f"s{i},{i % 2}\n" for i in range(100)))
    without = ("--set", "exclude=[{id: s99, reason: Blurred}]")
    assert cli("sweep", "sweep.yaml", *checkpoints, "--out", "out", "-j", 1, *without).status == 0
    found = [run["metrics"]["accuracy"]["numerator"] for run in record()["runs"]]
    assert found == [99 - wrong for wrong in (45, 30, 4, 6)]


def test_a_warning_about_a_baseline_is_not_laid_on_the_checkpoints(cli):
    model = EXAMPLES / "data/scenes/detections.json"
    options = "--out", "out", "--set", "intervals=false"
    stderr = cli("sweep", EXAMPLES / "detection.yaml", model, *options).stderr
    assert "warning: baseline one_threshold: The lowest detection score" in stderr
