import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from tests.conftest import EXAMPLES
from tests.runs.tables import binary, multiclass, scored


def with_interval(results):
    return {name for name, entry in results["metrics"].items() if "ci" in entry}


def test_headline_metrics_get_intervals_and_a_setting_extends_them(run):
    config = binary(*scored(90))
    usual = run(config).results
    assert with_interval(usual) == {*usual["method"]["headline"], "npv"}
    assert all("ci" in entry["metrics"]["recall"] for entry in usual["classes"].values())
    one_more = run(config | {"intervals": {"resamples": 20, "metrics": ["mcc"]}}).results
    assert with_interval(one_more) - with_interval(usual) == {"mcc"}
    every = run(config | {"intervals": {"resamples": 20, "metrics": "all"}}).results
    assert with_interval(every) == set(every["metrics"])
    assert with_interval(run(config | {"intervals": False}).results) == set()


def test_the_level_is_used_and_the_method_is_recorded(run):
    settings = {"level": 0.8, "resamples": 30, "seed": 7}
    results = run(multiclass("ab" * 25, "ab" * 23 + "ba" * 2) | {"intervals": settings}).results
    accuracy = results["metrics"]["accuracy"]
    assert accuracy["ci"] == pytest.approx(proportion_confint(46, 50, 0.2, "wilson"))
    assert (accuracy["numerator"], accuracy["denominator"]) == (46, 50)
    assert settings.items() <= results["method"]["intervals"].items()


def test_small_samples_are_counted_in_groups_once_there_are_groups(run):
    index = np.arange(180)
    config = binary(*scored(180), patient=index // 15, site=index // 90) | {"slices": ["site"]}
    flags = {"few_groups": 12, "small_support": 2, "small_slices": 2}
    assert not flags.keys() & run(config).findings.keys()
    done = run(config | {"intervals": {"resamples": 20, "group": "patient"}})
    assert {code: done.findings[code]["count"] for code in flags} == flags
    assert done.results["method"]["intervals"]["groups"] == 12


def test_a_class_with_under_thirty_samples_is_flagged(run):
    truth = "a" * 30 + "b" * 29
    assert run(multiclass(truth, truth)).findings["small_support"]["count"] == 1


def test_a_sample_without_a_group_is_an_error(run):
    config = binary([0, 1, 0], [0.1, 0.9, 0.2], id=["s1", "s2", "s3"], patient=["p", None, "q"])
    done = run(config | {"intervals": {"group": "patient"}})
    assert done.status == 2
    assert "s2" in done.stderr


def test_a_large_bootstrap_bias_is_flagged(run):
    # Calibrated exactly, so that every draw has a larger calibration error than the data.
    label, score = [1, 0, 0, 0, 1, 1, 1, 0] * 10, ([0.25] * 4 + [0.75] * 4) * 10
    config = binary(label, score) | {"metrics": ["ece"]}
    assert run(config).findings["bootstrap_bias"]["level"] == "note"
    judged = run(config | {"criteria": [{"metric": "ece", "max": 0.1}]})
    assert judged.findings["bootstrap_bias"]["level"] == "warning"
    assert "bootstrap_bias" not in run(binary(label, score) | {"metrics": ["brier"]}).findings


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES.glob("*.yaml")))
def test_results_are_the_same_bytes_for_any_number_of_jobs(run, example):
    flags = "--set", "intervals.resamples=60", "--jobs"
    one, three = (run(EXAMPLES / example, *flags, n).folder / "results.json" for n in (1, 3))
    assert one.read_bytes() == three.read_bytes()
