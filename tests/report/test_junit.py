"""junit.xml as GitLab and Jenkins show it."""

from xml.etree import ElementTree

from tests.small_case import write_case


def suite_of(done):
    return ElementTree.parse(done.folder / "junit.xml").getroot()[0]


def test_a_failure_has_its_reason_as_text(run, write):
    done = run(write_case(write, "criteria: [{metric: fp, max: 1}]\n"), formats="junit")
    assert suite_of(done).find("testcase/failure").text.startswith("fp <= 1: fail: 2")


def test_a_run_without_criteria_has_one_skipped_case_with_its_values(run, write):
    done = run(write_case(write, "metrics: [accuracy]\n"), formats="junit")
    suite = suite_of(done)
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["1", "0", "1"]
    assert "accuracy 0.7" in suite.find("testcase/skipped").text
