"""What a doubt does to the verdict and the exit status."""

import pytest

from tests.conftest import EXAMPLES

GATE = "criteria: [{metric: accuracy, baseline: old, min: 0.3}]\n"
ACCEPT = "accept: {numbering: Checked against the training config}\n"


@pytest.fixture
def config(write):
    """One file as the model, read rightly, and as the baseline, read one class off."""
    write("t.csv", "id,label\n" + "".join(f"s{i},{i % 3}\n" for i in range(12)))
    write("p.csv", "id,label\n" + "".join(f"s{i},{i % 3 + 1}\n" for i in range(12)))
    return (
        "task: multiclass\ntruth: t.csv\npredictions: {path: p.csv, label_offset: -1}\n"
        "baselines: {old: p.csv}\nintervals: false\n"
    )


def test_a_file_does_not_pass_by_beating_itself(run, config):
    done = run(config + GATE)
    results = done.results
    assert (done.status, results["verdict"]) == (1, "inconclusive")
    assert results["verdict_reason_code"] == "open_doubts"
    assert results["criteria"][0]["verdict"] == "pass"
    first = results["findings"][0]
    assert (first["code"], first["level"], first["baseline"]) == ("numbering", "warning", "old")
    assert done.stderr.startswith("doubt [numbering]: baseline old")
    assert done.stdout.startswith("Doubts: numbering")


def test_a_failure_stays_a_failure(run, config):
    results = run(config + "criteria: [{metric: accuracy, max: 0.5}]").results
    assert results["verdict"] == "fail" and "verdict_reason" not in results


def test_an_accepted_doubt_is_kept_with_its_reason(run, config):
    done = run(config + GATE + ACCEPT, "--strict")
    assert (done.status, done.results["verdict"]) == (0, "pass")
    assert done.findings["numbering"]["accepted"] == "Checked against the training config"
    assert done.results["signature"] == run(config + GATE).results["signature"]


def test_without_criteria_only_strict_stops(run, cli, write, config):
    assert (run(config).status, run(config, "--strict").status) == (0, 1)
    open_, accepted = write("open.yaml", config), write("accepted.yaml", config + ACCEPT)
    assert cli("check", open_).status == cli("check", accepted, "--strict").status == 0
    assert cli("check", open_, "--strict").status == 1


def test_an_idle_entry_is_mentioned(run, config):
    done = run(config + "accept: {box_reading: Checked}")
    assert "'box_reading'" in done.findings["accept_unused"]["message"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("small_support: Known", "never a doubt"),
        ("numberng: Checked", "Did you mean 'numbering'"),
        ("numbering: ''", "accept"),
    ],
)
def test_bad_entries_are_refused(run, config, entry, message):
    done = run(config + f"accept: {{{entry}}}")
    assert done.status == 2 and message in done.stderr


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_no_example_raises_a_doubt(cli, example):
    assert cli("check", example, "--strict").status == 0
