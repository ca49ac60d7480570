"""Run folders from earlier releases. They are never remade: a later version must open them."""

import json
from pathlib import Path

import polars as pl
import pytest

import evalpipe
from evalpipe.config.loading import load
from evalpipe.registry import TASKS

FIXTURES = Path(__file__).parent / "fixtures"
RUNS = sorted(path.parent for path in FIXTURES.glob("format-*/*/manifest.json"))
each_run = pytest.mark.parametrize("folder", RUNS, ids=lambda p: f"{p.parent.name}-{p.name}")


def test_there_is_one_for_each_kind_of_evidence():
    assert {folder.name for folder in RUNS} >= {"binary", "detection", "segmentation"}


def test_there_is_one_for_each_task_that_came_later():
    kept = {json.loads((folder / "results.json").read_bytes())["task"] for folder in RUNS}
    assert set(TASKS) - kept == {"multiclass", "instance_segmentation"}  # 1.0.0's share evidence


@each_run
def test_it_verifies(folder):
    found = evalpipe.verify(folder, data_root=folder.parent)
    assert (found.differences, found.unchecked) == ([], [])


@each_run
def test_it_renders(cli, folder):
    assert cli("render", folder, "--language", "ko", "--out", "again").status == 0
    assert Path("again/report.pdf").read_bytes().startswith(b"%PDF")


@each_run
def test_its_evidence_opens_and_pairs(cli, folder):
    assert len(pl.read_parquet(folder / "evidence/samples.parquet")) > 0
    assert cli("compare", folder, folder, "--out", "board").status == 0
    assert '"p_value": 1.0' in Path("board/leaderboard.json").read_text(encoding="utf-8")


@each_run
def test_it_compares_with_a_new_run_of_its_config(cli, run, folder):
    config = load(folder / "config.yaml", root=folder.parent).settings
    new = run(config.model_dump(mode="json", by_alias=True, exclude_unset=True))
    assert cli("compare", folder, new.folder, "--out", "board").status == 0
    assert '"p_value": 1.0' in Path("board/leaderboard.json").read_text(encoding="utf-8")


def test_the_sample_report_verifies():
    root = FIXTURES.parent.parent
    assert evalpipe.verify(root / "reports/sample", data_root=root / "configs/examples").ok
