from evalpipe.model.wording import words
from evalpipe.runs.verify.corrections import CORRECTIONS, Signs
from tests.conftest import ROOT


def test_verify_knows_exactly_the_corrections_that_the_manual_lists():
    text = (ROOT / "docs/upgrading.md").read_text(encoding="utf-8")
    section = text.partition("## Corrections")[2].partition("\n## ")[0]
    rows = [line for line in section.splitlines() if line.startswith("| ")][1:]
    assert sorted(row.split("|")[1].strip() for row in rows) == sorted(c.name for c in CORRECTIONS)


def test_each_correction_has_a_sign_that_a_run_can_show():
    for correction in CORRECTIONS:
        assert set(correction.findings) <= words("en", "findings").keys()
        signs = correction.findings + correction.refusals + correction.formats
        signs += correction.endings + correction.protocols
        assert signs, correction.name


def test_a_correction_applies_by_any_sign_and_only_to_its_tasks():
    def named(task, endings=(), protocols=(), refusal=""):
        run = Signs(task, (), (), endings, protocols, refusal)
        return [correction.name for correction in CORRECTIONS if correction.applies(run)]

    assert "TIFF label maps" in named("segmentation", [".tif"])
    assert "TIFF label maps" not in named("detection", [".tif"])
    assert named("detection", [".csv"], ["voc2007"]) == ["VOC07's recall levels"]
    assert named("detection", [".csv"], ["coco"]) == []
    assert named("segmentation", [".tif"], refusal="a file is damaged") == []
