import re
from collections import Counter
from string import Formatter

import pytest
import yaml

from evalpipe.model.checks import CHECKS
from evalpipe.model.resources.files import TEMPLATES
from evalpipe.model.wording import words
from tests.conftest import EXAMPLES, ROOT
from tests.report.pages import on_paper, read


def fields(node):
    if isinstance(node, dict):
        return {key: fields(value) for key, value in node.items()}
    return {name for _, name, _, _ in Formatter().parse(node) if name}


@pytest.mark.parametrize("topic", ["report", "metrics", "findings", "reasons"])
def test_korean_has_every_entry_with_the_same_fields(topic):
    assert fields(words("ko", topic)) == fields(words("en", topic))


@pytest.mark.parametrize("topic", ["report", "metrics", "findings", "reasons"])
def test_no_file_rewords_an_entry_of_another(topic):
    def paths(node, *above):
        if not isinstance(node, dict):
            return [above]
        return [path for key, value in node.items() for path in paths(value, *above, key)]

    files = (TEMPLATES / "text/en").glob(f"{topic}*.yaml")
    entries = Counter(p for f in files for p in paths(yaml.load(f.read_bytes(), yaml.BaseLoader)))
    assert [path for path, times in entries.items() if times > 1] == []


def test_every_finding_that_the_code_raises_has_words():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("evalpipe/**/*.py"))
    raised = set(re.findall(r'(?:findings|about|about\([\w.]+\))\.add\(\s*"(\w+)"', source))
    assert len(raised) > 30 and raised <= CHECKS.keys() <= words("en", "findings").keys()


def test_korean_keeps_to_its_glossary():
    folder = TEMPLATES / "text/ko"
    rows = re.findall(r"^\|.*?\|.*?\|(.*?)\|", (folder / "glossary.md").read_text("utf-8"), re.M)
    never = [word.strip() for row in rows[2:] for word in row.split(",") if word.strip()]
    files = [
        *folder.glob("*.yaml"),
        *ROOT.glob("evalpipe/tasks/*/text/ko.yaml"),
        ROOT / "docs/quickstart-ko.md",
    ]
    assert len(never) > 20
    assert [(f.name, word) for f in files for word in never if word in f.read_text("utf-8")] == []


def test_no_korean_is_kept_in_the_report_code():
    files = [*ROOT.glob("evalpipe/report/**/*.py"), *TEMPLATES.glob("*.j2")]
    assert not [f.name for f in files if re.search("[가-힣]", f.read_text(encoding="utf-8"))]


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.yaml")))
def test_each_example_reports_every_topic_in_both_languages(example, name):
    done = example(name)
    topics = {"overall", "per_class", "weakest", "slices", "baselines", "confusions"}
    topics |= {
        "binary": {"thresholds", "mistakes"},
        "multiclass": {"calibration", "mistakes"},
        "multilabel": {"thresholds", "mistakes", "label_counts"},
        "detection": {"thresholds", "protocols", "error_kinds", "worst_images"},
        "instance_segmentation": {"thresholds", "error_kinds", "worst_images"},
        "rotated_detection": {"thresholds", "error_kinds", "worst_images"},
        "keypoints": {"keypoints", "thresholds", "error_kinds", "worst_images"},
        "segmentation": {"worst_images"},
        "panoptic": {"worst_images"},
        "volumes": {"cases", "worst_images"},
        "regression": {"agreement", "largest_errors"},
        "measurement": {"distribution", "worst_values"},
    }[name]
    without_classes = {"regression": "Largest error", "measurement": "Standard deviation"}
    if name in without_classes:
        topics -= {"per_class", "weakest", "confusions"}
    if name == "binary":
        topics -= {"per_class", "weakest"}
    if name in ("volumes", "multilabel"):  # their classes overlap
        topics.remove("confusions")
    for language, page in (("en", read(done)), ("ko", on_paper(done, "ko"))):
        assert topics <= set(re.findall(r'<h3 id="(\w+)"', page))
        assert ("<img" in page) == (name not in ("binary", "multilabel", *without_classes))
        english = "Panoptic quality" if name == "panoptic" else "Precision"
        english = without_classes.get(name, english)
        assert ("신뢰구간" in page, english in page) == (language == "ko", language == "en")
        # A metric without words would be shown by its code.
        assert not [code for code in done.results["metrics"] if f">{code}<" in page]
