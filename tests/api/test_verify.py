import hashlib
import json
import shutil
from datetime import datetime

import polars as pl
import pytest

import evalpipe
from evalpipe.runs.folder.manifest import report_id
from tests.conftest import EXAMPLES
from tests.small_case import write_case


@pytest.fixture
def issued(run, write):
    return run(write_case(write, "declared: {model: m1}\n")).folder


def edit(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new, 1))


def redo_manifest(folder, name, **changes):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["outputs"][name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest | changes))
    return manifest


def test_manifest_holds_the_digest_of_every_input_and_output(issued, tmp_path):
    manifest = json.loads((issued / "manifest.json").read_bytes())
    files = {p.relative_to(issued).as_posix(): p for p in issued.rglob("*") if p.is_file()}
    del files["manifest.json"]
    digests = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items()}
    assert manifest["outputs"] == digests
    assert [entry["role"] for entry in manifest["inputs"]] == ["truth", "predictions"]
    for entry in manifest["inputs"]:
        data = (tmp_path / "project" / entry["path"]).read_bytes()
        assert entry["sha256"] == hashlib.sha256(data).hexdigest()


def test_a_moved_run_passes(cli, issued, tmp_path):
    assert cli("verify", issued.rename(tmp_path / "elsewhere")).status == 0


@pytest.mark.parametrize("root", ["새 위치", "새 위치/data"])
def test_moved_data_is_found_under_the_data_root(cli, issued, tmp_path, root):
    (tmp_path / "project").rename(tmp_path / "새 위치")
    assert cli("verify", issued, "--data-root", root).status == 0


def test_without_inputs_it_says_what_it_could_not_check(cli, issued, tmp_path):
    shutil.rmtree(tmp_path / "project")
    done = cli("verify", issued)
    assert done.status == 2
    assert "output files match" in done.stdout
    assert "UNCHECKED  truth: data/truth.csv was not found" in done.stdout


def test_one_changed_byte_of_an_input_names_the_file_and_the_metric(cli, issued, tmp_path):
    edit(tmp_path / "project/data/scores.csv", b"s3,0.2", b"s3,0.9")
    done = cli("verify", issued)
    assert done.status == 1
    assert "scores.csv has changed" in done.stdout
    assert "metrics.recall.value is recorded as 0.75, recomputed as 1.0 (+0.25)" in done.stdout


def test_an_input_that_no_longer_parses_is_still_a_difference(cli, issued, tmp_path):
    edit(tmp_path / "project/data/scores.csv", b"0.2", b"x.2")
    assert cli("verify", issued).status == 1


@pytest.mark.parametrize("covered", ["nothing", "the digest", "the digest and the report id"])
def test_a_changed_value_is_named_however_it_is_covered_up(cli, issued, covered):
    edit(issued / "results.json", b'"value": 0.75', b'"value": 0.95')
    if covered != "nothing":
        manifest = redo_manifest(issued, "results.json")
    if "report id" in covered:
        moment, results = datetime.fromisoformat(manifest["issued"]), issued / "results.json"
        forged = report_id(moment, results.read_bytes(), {"model": "m1"})
        redo_manifest(issued, "results.json", report_id=forged)
    done = cli("verify", issued)
    assert done.status == 1
    assert "metrics.recall.value is recorded as 0.95, recomputed as 0.75" in done.stdout


def test_a_removed_warning_is_a_difference(cli, issued):
    results = json.loads((issued / "results.json").read_bytes())
    assert results["findings"].pop(0)["code"] == "small_support"
    (issued / "results.json").write_text(json.dumps(results))
    redo_manifest(issued, "results.json")
    assert "findings.small_support is missing" in cli("verify", issued).stdout


def test_a_changed_declaration_breaks_the_report_id(cli, issued):
    edit(issued / "config.yaml", b"m1", b"m2")
    redo_manifest(issued, "config.yaml")
    done = cli("verify", issued)
    assert (done.status, "does not match" in done.stdout) == (1, True)


def test_one_changed_byte_of_the_pdf_is_named(cli, run, write):
    folder = run(write_case(write), formats="pdf").folder
    edit(folder / "report.pdf", b"endobj", b"endobk")
    done = cli("verify", folder)
    assert (done.status, "report.pdf has changed" in done.stdout) == (1, True)


def test_a_changed_or_added_file_in_a_folder_is_named(cli, run, tmp_path):
    masks = shutil.copytree(EXAMPLES / "data/scenes/masks", tmp_path / "masks")
    config = {"task": "segmentation", "ignore": 255, "intervals": False}
    folder = run(config | {"truth": "masks/truth", "predictions": "masks/predictions"}).folder
    assert cli("verify", folder).status == 0
    for side in ("truth", "predictions"):
        shutil.copy(masks / side / "scene-01.png", masks / side / "added.png")
    done = cli("verify", folder)
    assert (done.status, "added.png was not there" in done.stdout) == (1, True)
    shutil.copy(masks / "baseline/scene-02.png", masks / "predictions/scene-02.png")
    assert "scene-02.png has changed" in cli("verify", folder).stdout


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_each_example_verifies_and_its_resolved_config_reruns(run, example_run, example):
    first = example_run(example)
    assert first.status == 0
    assert evalpipe.verify(first.folder).ok
    assert run(first.folder / "config.yaml").results == first.results


def test_a_benchmark_run_with_deviations_verifies(run, write):
    write("rows.csv", "id,label,predicted\n1,0,0\n2,1,2\n")
    config = {"extends": "imagenet-1k", "truth": "rows.csv", "predictions": "rows.csv"}
    done = run(config | {"metrics": ["accuracy"], "intervals": False})
    assert {d["setting"] for d in done.results["method"]["departures"]} == {"metrics", "samples"}
    assert evalpipe.verify(done.folder).ok


def test_data_in_memory_cannot_be_recomputed():
    frame = pl.DataFrame({"label": [0, 1], "score": [0.2, 0.9]})
    config = {"task": "binary", "truth": frame, "predictions": frame, "report": {"formats": "json"}}
    evalpipe.evaluate(config, out="run")
    found = evalpipe.verify("run")
    assert not found and not found.differences
    assert "in memory" in found.unchecked[0]


@pytest.mark.parametrize("content", [None, "{", "[]", '{"format_version": 99}'])
def test_what_is_not_a_run_folder_is_refused(cli, write, content):
    write("folder/manifest.json" if content else "folder/other", content or "")
    assert cli("verify", "folder").status == 2


def test_a_manifest_cannot_point_outside_its_folder(cli, issued):
    redo_manifest(issued, "results.json", outputs={"../project/case.yaml": "0"})
    done = cli("verify", issued)
    assert (done.status, done.codes) == (2, ["invalid_run"])
