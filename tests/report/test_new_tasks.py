"""A task that report/ has never heard of gets a report from its record alone."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from evalpipe.model import wording
from evalpipe.model.results import MetricInfo, Value
from evalpipe.model.results.diagnostics import DataTable, Diagnostics
from evalpipe.model.results.view import View
from evalpipe.report.outputs import Look, render
from evalpipe.runs.folder.run_folder import RunFolder
from tests.small_case import write_case

JOINTS = DataTable(
    "joint_error", "joints", ["joint", "value"], [["nose", 1.5], ["ear", None]], "bars"
)


@pytest.fixture
def rendered(run, write):
    folder = RunFolder.open(run(write_case(write), formats="md").folder)

    def as_a_toy(*exhibits, language="en"):
        results = folder.results
        method = replace(
            results.method,
            settings={"reach": "3"},
            headline=["closeness"],
            class_metric=None,
            metrics={"closeness": MetricInfo("higher")},
        )
        folder.results = replace(
            results,
            task="toy",
            view=View("toy", "samples", None, None),
            metrics={"closeness": Value(0.625)},
            classes={},
            majority=None,
            method=method,
            diagnostics=Diagnostics(exhibits=list(exhibits)),
        )
        files = render(folder, ["html", "md", "junit"], Look(language)).files
        return {name: data.decode("utf-8-sig") for name, data in files.items()}

    return as_a_toy


def charts(page):
    return [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", page)]


@pytest.mark.parametrize("language", ["en", "ko"])
def test_a_task_without_any_wording(rendered, language):
    files = rendered(JOINTS, language=language)
    for expected in ("toy", "closeness", "0.6250", "reach", "Joints", "Joint error", "1.5000"):
        assert expected in files["report.html"]
    assert "<p>toy</p>" not in files["report.html"]
    assert files["tables/joint_error.csv"].splitlines() == ["joint,value", "nose,1.5", "ear,"]


def test_files_of_its_own_add_to_nested_groups(rendered, write, tmp_path, monkeypatch):
    shutil.copytree(wording.TEMPLATES / "text", tmp_path / "text")
    write(
        "text/en/report-toy.yaml",
        "tasks: {toy: Toy poses}\nsettings: {reach: Longest reach}\ntopics: {joints: By joint}\n"
        "exhibits: {joint_error: 'Within {reach} pixels'}\nscored_sample_toy: '{scored} poses'\n",
    )
    write("text/en/metrics-toy.yaml", "toy: {closeness: {label: How close, definition: 1 - d.}}")
    monkeypatch.setattr(wording, "TEMPLATES", tmp_path)
    monkeypatch.setattr(wording, "words", wording.words.__wrapped__)
    page = rendered(replace(JOINTS, details={"reach": 3}))["report.html"]
    for expected in ("Toy poses", "Longest reach", "By joint", "Within 3 pixels", "10 poses"):
        assert expected in page
    assert "How close" in page and "1 - d." in page
    assert wording.words("en", "report")["tasks"]["binary"] == "Binary classification"


def test_lines_are_cut_at_the_axis_and_boxes_show_their_median(rendered):
    falling = [[0.0, 1.0], [0.5, 1.0], [1.0, -1.0]]
    lines = DataTable(
        "gain", "overall", ["threshold", "value"], falling, "lines", axis_range=(0, 1)
    )
    heads = ["class", "least", "lower_quartile", "median", "upper_quartile", "most"]
    boxes = DataTable("spread", "overall", heads, [["liver", 0.1, 0.4, 0.55, 0.7, 0.9]], "boxes")
    page = rendered(lines, boxes)["report.html"]
    assert page.count('id="overall"') == 1
    curve, spread, _ = charts(page)
    # The frame is x 42..308 and y 188..8, and the line reaches 0 at three quarters of the way.
    assert "M42.0 8.0L175.0 8.0L241.5 188.0" in [part.get("d") for part in curve]
    assert {"liver", "0.5500"} <= set(spread.itertext())
