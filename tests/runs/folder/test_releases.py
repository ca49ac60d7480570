"""`verify` knows what each release wrote. The fixtures' folders were written by 1.0.0 itself."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import evalpipe
from evalpipe.runs.verify import release_1_0_0
from tests.api.test_verify import redo_manifest
from tests.runs.folder.forging import claim_release, cover_up, edit_json
from tests.small_case import write_case
from tests.test_released_folders import FIXTURES

RELEASED, CORRECTED = FIXTURES / "format-1", FIXTURES / "corrected-since-1.0.0"


def delete_findings_and_a_slice(results):
    results["findings"].clear()
    del results["slices"]["label"]["0"]


@pytest.fixture
def sliced(run, write):
    return run(write_case(write, "slices: [label]\n")).folder


@pytest.mark.parametrize(
    ("release", "told"),
    [("0.0.1", "never existed"), ("x", "never existed"), ("1.0.0", "did not write")],
)
def test_another_release_in_the_manifest_hides_no_deletion(cli, sliced, release, told):
    claim_release(sliced, release)
    done = cli("verify", sliced)
    assert (done.status, told in done.stdout) == (1, True)
    edit_json(sliced / "results.json", delete_findings_and_a_slice)
    cover_up(sliced)
    stdout = cli("verify", sliced).stdout
    assert "findings.small_support is missing" in stdout and "slices.label.0 is missing" in stdout


def test_a_later_release_is_not_verified(cli, sliced):
    claim_release(sliced, "9.0.0")
    done = cli("verify", sliced)
    assert (done.status, "upgrade evalpipe" in done.stdout) == (2, True)


def test_a_record_cut_down_to_the_shape_of_1_0_0_still_shows_its_doubt(run):
    rows = {"truth": CORRECTED / "data/parts.csv", "predictions": CORRECTED / "data/copied.csv"}
    folder = run({"task": "detection", "protocol": "coco", "intervals": False} | rows).folder

    def cut_down(results):
        old = release_1_0_0.pruned(results, release_1_0_0.shape_of(results))
        old["findings"] = [f for f in old["findings"] if f["code"] in release_1_0_0.FINDINGS]
        results.clear()
        results.update(old)

    edit_json(folder / "results.json", cut_down)
    cover_up(folder)
    claim_release(folder, "1.0.0")
    assert "raises a doubt, not in the record" in " ".join(evalpipe.verify(folder).notes)


@pytest.mark.parametrize(
    "place",
    [
        "metrics.recall",
        "metrics.roc_auc.ci",
        "slices.site",
        "comparisons.old",
        "accounting.counts.predictions_read",
        "method.settings.threshold",
        "diagnostics.mistakes",
        "operating_points",
    ],
)
def test_nothing_that_1_0_0_wrote_may_be_missing(place):
    folder = shutil.copytree(RELEASED / "binary", Path("run"))

    def delete(node):
        *parents, last = place.split(".")
        for key in parents:
            node = node[key]
        del node[last]

    edit_json(folder / "results.json", delete)
    found = evalpipe.verify(folder, data_root=RELEASED)
    assert f"results.json: {place} is missing" in found.differences


def test_a_finding_a_table_and_the_evidence_of_1_0_0_are_held_too():
    folder = shutil.copytree(RELEASED / "binary", Path("run"))
    code = json.loads((folder / "results.json").read_bytes())["findings"][0]["code"]
    edit_json(folder / "results.json", lambda results: results["findings"].pop(0))
    (folder / "tables/slices.csv").unlink()
    edit_json(folder / "manifest.json", lambda m: m["outputs"].pop("tables/slices.csv"))
    samples = folder / "evidence/samples.parquet"
    pl.read_parquet(samples).drop("correct").write_parquet(samples)
    redo_manifest(folder, "evidence/samples.parquet")
    told = "\n".join(evalpipe.verify(folder, data_root=RELEASED).differences)
    assert f"findings.{code} is missing" in told and "tables/slices.csv is missing" in told
    assert "samples.parquet differs from the recomputed in 'correct'" in told


@pytest.mark.parametrize("target", ["binary", "binary/report.pdf"])
def test_the_pages_of_1_0_0_are_said_not_to_be_compared(cli, target):
    done = cli("verify", RELEASED / target, "--data-root", RELEASED)
    assert (done.status, "the pages were not compared" in done.stdout.splitlines()[-1]) == (0, True)


@pytest.mark.parametrize(
    ("name", "history"),
    [("new-doubt", "not in the record"), ("warning-now-doubt", "recorded as a warning")],
)
def test_a_doubt_alone_is_mentioned_and_fails_no_pass_of_1_0_0(cli, name, history):
    assert json.loads((CORRECTED / name / "results.json").read_bytes())["verdict"] == "pass"
    done = cli("verify", CORRECTED / name, "--data-root", CORRECTED)
    assert done.status == 0, done.stdout
    assert f"raises a doubt, {history}" in done.stdout
    assert "would now be inconclusive" in done.stdout


@pytest.mark.parametrize(
    ("name", "status", "correction"),
    [("totals-row", 1, "Rows that are no samples"), ("two-truths", 2, "Rival columns")],
)
def test_a_corrected_result_differs_and_names_its_correction(cli, name, status, correction):
    done = cli("verify", CORRECTED / name, "--data-root", CORRECTED)
    named = [line for line in done.stdout.splitlines() if "docs/upgrading.md" in line]
    assert (done.status, len(named)) == (status, 1), done.stdout
    assert correction in named[0]


def test_no_correction_is_blamed_for_a_changed_input():
    copy = shutil.copytree(CORRECTED, Path("copy"))
    table = copy / "data/with-total.csv"
    table.write_bytes(table.read_bytes().replace(b"p1,nut,nut", b"p1,nut,bolt"))
    found = evalpipe.verify(copy / "totals-row", data_root=copy)
    assert found.differences and "upgrading.md" not in " ".join(found.notes)


@pytest.mark.parametrize("version", [1, 2])
def test_a_run_is_recomputed_with_its_own_interval_methods(run, write, version):
    assert evalpipe.verify(run(write_case(write), "--set", f"intervals.version={version}").folder)
