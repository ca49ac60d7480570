"""What `explore` writes, refuses and warns of."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from evalpipe.model.wording import words
from tests.test_released_folders import FIXTURES, each_run

SEGMENTATION = FIXTURES / "format-1/segmentation"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@each_run
def test_a_released_folder_can_be_explored_and_is_left_as_it_was(cli, folder):
    before = contents(folder.parent)
    done = cli("explore", folder, "--out", "out", "--data-root", folder.parent)
    assert (done.status, done.stderr.count("warning")) == (0, 0), done.stderr
    assert Path("out/index.html").is_file()
    assert contents(folder.parent) == before


def test_thumbnails_stop_at_the_stated_number(cli):
    flags = ["--out", "out", "--data-root", SEGMENTATION.parent, "--thumbnails"]
    assert "the worst 2 of 3" in cli("explore", SEGMENTATION, *flags, 2).stdout
    assert len(list(Path("out/pictures").glob("*.js"))) == 2
    assert cli("explore", SEGMENTATION, *flags, 3).status == 2
    assert cli("explore", SEGMENTATION, *flags, 3, "--force").status == 0
    assert len(list(Path("out/pictures").glob("*.js"))) == 3


@pytest.mark.parametrize(
    ("damage", "said"), [("swap", "predictions changed"), ("gone", "--data-root")]
)
def test_masks_that_are_not_the_runs_are_not_drawn(cli, damage, said):
    data = shutil.copytree(SEGMENTATION.parent / "data", Path("data"))
    if damage == "swap":
        shutil.copy(data / "truth/m0.png", data / "predicted/m0.png")
    else:
        shutil.rmtree(data / "predicted")
    done = cli("explore", SEGMENTATION, "--out", "out", "--data-root", ".")
    assert (done.status, said in done.stderr) == (0, True)
    assert not Path("out/pictures").exists()


def test_a_project_that_moved_keeps_its_pictures(cli, monkeypatch, tmp_path):
    project = shutil.copytree(SEGMENTATION.parent / "data", tmp_path / "project")
    (project / "photos").mkdir()
    Image.new("RGB", (8, 8)).save(project / "photos/m0.jpg")
    (project / "c.yaml").write_text(
        "{task: segmentation, truth: truth, predictions: predicted, images: photos, intervals: no}"
    )
    monkeypatch.chdir(project)
    cli("run", "c.yaml", "--out", "reports/first", "--format", "json")
    monkeypatch.chdir(tmp_path)
    project.rename("moved")
    assert cli("explore", "moved/reports/first", "--out", "out").status == 0
    assert sorted(f.name for f in Path("out/pictures").glob("0.*")) == ["0.jpg", "0.js"]


def test_a_bare_run_is_refused_with_the_fix(run, cli, write):
    write("rows.csv", "label,predicted\na,a\nb,a\n")
    config = {"task": "multiclass", "truth": "rows.csv", "predictions": "rows.csv"}
    done = cli("explore", run(config | {"diagnostics": False}).folder)
    assert (done.status, done.codes) == (2, ["invalid_run"])
    assert "diagnostics=true" in done.stderr


def test_both_languages_have_every_word():
    assert words("ko", "explorer").keys() == words("en", "explorer").keys()


def test_a_patient_does_not_get_the_photograph_that_shares_its_number(cli, run, write, tmp_path):
    rows = write("t.csv", "id,label,score,patient\n1,1,0.2,2\n2,0,0.9,1\n")
    (tmp_path / "photos").mkdir()
    for name in ("1", "2"):
        Image.new("RGB", (8, 8)).save(tmp_path / "photos" / f"{name}.png")
    config = {"task": "binary", "truth": rows, "predictions": rows, "images": tmp_path / "photos"}
    by_patient = config | {"aggregate": {"by": "patient", "score": "max"}}
    for out, settings in (("images", config), ("patients", by_patient)):
        assert cli("explore", run(settings).folder, "--out", tmp_path / out).status == 0
    assert list(tmp_path.glob("images/pictures/*"))
    assert not list(tmp_path.glob("patients/pictures/*"))
