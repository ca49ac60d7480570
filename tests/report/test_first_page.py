"""The small case has a recall of 3 / 4, whose Wilson interval is 0.3006 to 0.9544."""

import re
from xml.etree import ElementTree

import pytest
from pypdf import PdfReader

from tests.conftest import EXAMPLES
from tests.report.pages import first_page, read, text_of, topic
from tests.small_case import CONFIG, LABELS, SCORES, write_case


def test_a_criterion_with_its_target_result_interval_counts_and_outcome(run, write):
    config = write_case(write, "criteria: [{metric: recall, min: 0.7}, {metric: recall, min: 0.2}]")
    page = first_page(run(config, formats="html"))
    result = "0.7500 | 0.3006 to 0.9544 | 3 / 4"
    assert f"Recall | ≥ 0.7 | {result} | Pass interval crosses the limit |" in page
    assert f"Recall | ≥ 0.2 | {result} | Pass | Method: Wilson." in page
    assert "Passes whose interval crosses the limit: 1." in page


def test_an_inconclusive_line_shows_its_interval(run, write):
    config = write_case(write, "decision_rule: interval\ncriteria: [{metric: recall, min: 0.7}]")
    page = first_page(run(config, formats="html"))
    assert "0.3006 to 0.9544 | 3 / 4 | Inconclusive the confidence interval includes" in page


def test_of_many_criteria_the_unmet_and_the_closest_are_shown(run, write):
    limits = [0.1, 0.74, 0.2, 0.3, 0.8, 0.4, 0.5, 0.6, 0.7]
    criteria = ", ".join(f"{{metric: recall, min: {limit}}}" for limit in limits)
    page = first_page(run(write_case(write, f"criteria: [{criteria}]"), formats="html"))
    assert re.findall(r"≥ ([\d.]+)", page) == ["0.8", "0.74", "0.7", "0.6", "0.5", "0.4"]
    assert "are 3 more, all of which pass" in page


def test_an_amended_report_says_what_it_replaces_and_why(run, write):
    config = write_case(write, "declared: {replaces: R-7, amendment_reason: Two labels were wrong}")
    done = run(config, formats="html,md")
    for text in (first_page(done), read(done, "summary.md")):
        assert "This report replaces R-7. Reason: Two labels were wrong" in text


@pytest.fixture
def backwards(run, write):
    """Scores of the other class, which is a doubt."""

    def with_keys(extra, *flags):
        rows = [f"s{i},{LABELS[i]},{1 - SCORES[i]:.2f}\n" for i in range(10)]
        many = "".join(f"t{i},{i % 2},{0.9 - 0.8 * (i % 2):.1f}\n" for i in range(60))
        write("rows.csv", "id,label,score\n" + "".join(rows) + many)
        config = re.sub(r"data/\w+", "rows", CONFIG) + extra
        return run(config, *flags, formats="html,md,junit")

    return with_keys


def first_case(done):
    return next(ElementTree.fromstring(read(done, "junit.xml").encode()).iter("testcase"))


def test_a_doubt_leads_every_output(backwards):
    done = backwards("criteria: [{metric: fp, max: 1000}]")
    for text in (first_page(done), read(done, "summary.md")):
        assert text.index("worse than chance") < text.index("Inconclusive")
        assert "held back by a doubt" in text
    assert first_case(done).get("name") == "no doubt: auc_below_half"
    assert (done.status, first_case(done)[0].get("type")) == (1, "doubt")


def test_without_criteria_a_doubt_fails_its_test_case_unless_told_not_to(backwards, monkeypatch):
    done = backwards("")
    assert (done.status, first_case(done)[0].tag) == (1, "failure")
    monkeypatch.setattr("sys.argv", ["evalpipe", "run", "--no-strict"])  # as the manifest records
    done = backwards("", "--no-strict")
    assert (done.status, first_case(done)[0].tag) == (0, "skipped")


def test_accepted_doubts_and_exclusions_come_with_their_reasons(backwards):
    done = backwards(
        "criteria: [{metric: fp, max: 1000}]\naccept: {auc_below_half: A control model}\n"
        "exclude: [{id: s1, reason: Corrupt scan}]"
    )
    assert "In doubt" not in first_page(done) and "Accepted because: A control" in first_page(done)
    for text in (topic(done, "accounting"), read(done, "summary.md")):
        assert "A control model" in text and "'s1': Corrupt scan" in text
    junit = read(done, "junit.xml")
    assert "A control model" in junit and "Corrupt scan" in junit and "<failure" not in junit


def test_a_report_cites_only_files_that_were_written(run, write):
    criteria = ", ".join(f"{{metric: recall, min: 0.{i:03}}}" for i in range(1, 71))
    done = run(write_case(write, f"criteria: [{criteria}]"), formats="md")
    assert "results.json holds all" in read(done, "summary.md")
    assert ".csv holds" not in read(done, "summary.md")
    done = run(write_case(write), formats="html")
    assert "PDF" not in text_of(read(done))
    links = re.findall(r'href="([^#].*?)"', read(done))
    assert "tables/classes.csv" in links and all((done.folder / link).is_file() for link in links)


def test_the_headline_table_takes_the_room_that_there_is(run):
    done = run(EXAMPLES / "detection.yaml", "--set", "intervals.resamples=20", formats="pdf")
    first, second = (p.extract_text() for p in PdfReader(done.folder / "report.pdf").pages[:2])
    headline = first[first.index("Headline results") : first.index("Warnings")]
    assert len(re.findall(r"\d to 0\.\d", headline)) >= 4
    assert second.startswith("Contents")


def test_a_korean_copy_with_its_extra_line_still_fits_the_sheet(cli, run):
    done = run(EXAMPLES / "multiclass.yaml", "--set", "report.language=ko")
    assert cli("render", done.folder, "--format", "pdf", "--out", "copy").status == 0
    assert PdfReader("copy/report.pdf").pages[1].extract_text().startswith("목차")
