"""What a doubt does to the verdict and the exit status."""

import warnings

import pytest

import evalpipe
from evalpipe.model.checks import CHECKS, RENAMED_CODES
from evalpipe.model.wording import finding_text, words
from tests.conftest import EXAMPLES

GATE = "criteria: [{metric: accuracy, baseline: old, min: 0.3}]\n"
ACCEPT = "accept: {old/numbering: Checked against the training config}\n"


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
    assert done.stdout.startswith("Doubts: old/numbering")


def test_a_failure_stays_a_failure(run, config):
    results = run(config + "criteria: [{metric: accuracy, max: 0.5}]").results
    assert results["verdict"] == "fail" and "verdict_reason" not in results


def test_an_accepted_doubt_is_kept_with_its_reason(run, config):
    done = run(config + GATE + ACCEPT, "--strict")
    assert (done.status, done.results["verdict"]) == (0, "pass")
    assert done.findings["numbering"]["accepted"] == "Checked against the training config"
    assert done.results["signature"] == run(config + GATE).results["signature"]


@pytest.mark.parametrize(
    ("more", "flags", "status"),
    [
        ("", [], 1),
        ("", ["--strict"], 1),
        ("", ["--no-strict"], 0),
        (GATE, ["--no-strict"], 1),
        (ACCEPT, [], 0),
    ],
)
def test_an_open_doubt_sets_the_exit_status(run, cli, write, config, more, flags, status):
    path = write("stated.yaml", config + more)
    assert run(path, *flags).status == cli("check", path, *flags).status == status


def test_python_warns_of_open_doubts_alone(write, config):
    with pytest.warns(evalpipe.DoubtWarning, match="old/numbering") as caught:
        evalpipe.evaluate(write("open.yaml", config))
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error", evalpipe.DoubtWarning)
        assert not evalpipe.evaluate(write("accepted.yaml", config + ACCEPT)).open_doubts


def test_the_models_entry_does_not_cover_a_baseline(run, config):
    done = run(config + GATE + ACCEPT.replace("old/", ""))
    assert done.results["verdict"] == "inconclusive" and "accept_unused" in done.findings


def test_an_old_code_is_still_accepted_and_worded(run, write):
    write("t.csv", "id,label,score,site\na,1,0.9,Seoul\nb,0,0.1,seoul\n")
    config = "task: binary\ntruth: t.csv\npredictions: t.csv\nslices: [site]\n"
    config += "criteria: [{metric: accuracy, min: 0.5}]\n"
    assert run(config).status == 1
    assert run(config + "accept: {slice_twins: Two real sites}").status == 0
    assert set(RENAMED_CODES.values()) <= CHECKS.keys() and not RENAMED_CODES.keys() & CHECKS.keys()
    assert "'cat'" in finding_text("ko", "never_detected", 1, {"classes": "'cat'"})


@pytest.mark.parametrize("language", ["en", "ko"])
def test_the_sentences_follow_the_registry(language):
    keys = words(language, "findings")
    codes = (key if key in CHECKS else key.rpartition("_with_")[0] for key in keys)
    assert list(dict.fromkeys(codes)) == list(CHECKS)


def test_an_idle_entry_is_mentioned(run, config):
    done = run(config + "accept: {box_reading: Checked twice}")
    assert "'box_reading'" in done.findings["accept_unused"]["message"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("small_support: Known", "never a doubt"),
        ("numberng: Checked", "Did you mean 'numbering'"),
        ("numbering: ''", "accept"),
        ("numbering: .", "'.'"),
        ("numbering: true", "'true'"),
        ("olt/numbering: Checked twice", "'olt' is not a baseline"),
    ],
)
def test_bad_entries_are_refused(run, config, entry, message):
    done = run(config + f"accept: {{{entry}}}")
    assert done.codes == ["invalid_setting"] and message in done.stderr


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_no_example_raises_a_doubt(cli, example):
    assert cli("check", example, "--strict").status == 0
