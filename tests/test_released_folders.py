"""Run folders from earlier releases. They are never regenerated: a later version must open them."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import evalpipe
from evalpipe.model import wording
from evalpipe.model.resources.files import TEMPLATES
from evalpipe.registry import TASKS
from evalpipe.report import templating
from evalpipe.report.outputs import Look, pdf_drafts
from evalpipe.runs.folder import manifest
from evalpipe.runs.folder.run_folder import RunFolder
from tests.small_case import write_case

FIXTURES = Path(__file__).parent / "fixtures"
FOLDERS = sorted(path.parent for path in FIXTURES.glob("format-*/*/manifest.json"))
SUITES = [folder for folder in FOLDERS if (folder / "items").is_dir()]
RUNS = [folder for folder in FOLDERS if folder not in SUITES]
each_run = pytest.mark.parametrize("folder", RUNS, ids=lambda p: f"{p.parent.name}-{p.name}")


def test_there_is_one_for_each_kind_of_evidence():
    assert {folder.name for folder in RUNS} >= {"binary", "detection", "segmentation"}
    assert SUITES


def test_there_is_one_for_each_task_that_came_later():
    kept = {json.loads((folder / "results.json").read_bytes())["task"] for folder in RUNS}
    assert set(TASKS) - kept == {"multiclass", "instance_segmentation"}  # 1.0.0's share evidence


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda p: f"{p.parent.name}-{p.name}")
def test_it_verifies(folder):
    found = evalpipe.verify(folder, data_root=folder.parent)
    assert (found.differences, found.unchecked) == ([], [])


@each_run
def test_it_renders(cli, folder):
    done = cli("render", folder, "--language", "ko", "--format", "html", "--out", "again")
    assert done.status == 0
    run, look = RunFolder.open(folder), Look("ko", is_copy=True)
    for page in (Path("again/report.html").read_text(encoding="utf-8"), *pdf_drafts(run, look)):
        assert run.manifest.report_id in page and 'lang="ko"' in page


# Laying out takes seconds, so one folder stands for each release.
@pytest.mark.parametrize(
    "folder", {p.parent: p for p in RUNS}.values(), ids=lambda p: p.parent.name
)
def test_it_renders_as_a_pdf(cli, folder):
    done = cli("render", folder, "--language", "ko", "--format", "pdf", "--out", "again")
    assert done.status == 0
    assert Path("again/report.pdf").read_bytes().startswith(b"%PDF")


@each_run
def test_its_evidence_opens_and_pairs(cli, folder):
    assert len(pl.read_parquet(folder / "evidence/samples.parquet")) > 0
    assert cli("compare", folder, folder, "--out", "board").status == 0
    assert '"p_value": 1.0' in Path("board/leaderboard.json").read_text(encoding="utf-8")


@each_run
def test_it_compares_with_a_new_run_of_its_config(cli, run, folder):
    config = RunFolder.open(folder).load_config(root=folder.parent).settings
    new = run(config.model_dump(mode="json", by_alias=True, exclude_unset=True))
    assert cli("compare", folder, new.folder, "--out", "board").status == 0
    assert '"p_value": 1.0' in Path("board/leaderboard.json").read_text(encoding="utf-8")


@pytest.fixture
def next_release(monkeypatch, tmp_path):
    """Gives a function that raises the version, rewords every message and changes the CSS."""

    def upgrade():
        templates = shutil.copytree(TEMPLATES, tmp_path / "templates")
        for file in (*templates.glob("text/*/findings*.yaml"), *templates.glob("text/*/reasons*")):
            text = file.read_text(encoding="utf-8")
            file.write_text(text.replace(': "', ': "Reworded. '), encoding="utf-8")
        with (templates / "base.css").open("a") as css:
            css.write("h1 { color: teal }")
        monkeypatch.setattr(manifest, "__version__", "99.0.0")
        monkeypatch.setattr(wording, "TEMPLATES", templates)
        monkeypatch.setattr(templating, "TEMPLATES", templates)
        wording.words.cache_clear()

    yield upgrade
    wording.words.cache_clear()


def test_every_folder_opens_in_the_next_release(cli, run, write, next_release):
    config = write_case(write, "criteria: [{metric: recall, min: 0.5}]\n")
    today = run(config, formats="html,md,junit").folder
    next_release()
    assert run(config).results["findings"][0]["message"].startswith("Reworded.")
    for number, folder in enumerate([*RUNS, today]):
        root = ("--data-root", folder.parent) if folder in RUNS else ()
        commands = [
            ("verify", folder, *root),
            ("render", folder, "--format", "md", "--out", f"copy{number}"),
            ("compare", folder, folder, "--out", f"board{number}"),
            ("explore", folder, *root, "--out", f"explorer{number}"),
        ]
        for command in commands:
            done = cli(*command)
            assert done.status == 0, done.stdout + done.stderr
    assert cli("render", today, "--format", "html", "--out", "copy").status == 0
    assert "color: teal" in Path("copy/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("folder", SUITES, ids=lambda p: p.parent.name)
def test_a_suite_opens_in_the_next_release(cli, folder, next_release):
    next_release()
    for command in [
        ("verify", folder, "--data-root", folder.parent),
        ("render", folder, "--format", "html", "--language", "ko", "--out", "copy"),
        ("compare", folder, folder, "--out", "board"),
    ]:
        done = cli(*command)
        assert done.status == 0, done.stdout + done.stderr


def test_the_sample_report_verifies():
    root = FIXTURES.parent.parent
    assert evalpipe.verify(root / "reports/sample", data_root=root / "configs/examples").ok
