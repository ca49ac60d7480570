"""A run folder as a baseline gives what its predictions would, or says why it cannot."""

from pathlib import Path

import pytest

import evalpipe
from tests.api.test_compare import answers
from tests.conftest import EXAMPLES

NO_WORSE = [{"metric": "accuracy", "baseline": "old", "max_drop": 0.01}]


@pytest.mark.parametrize(
    "task", ["binary", "multiclass", "detection", "segmentation", "measurement"]
)
def test_it_equals_the_same_predictions_as_a_baseline(cli, run, task):
    config = evalpipe.load_config(EXAMPLES / f"{task}.yaml") | {"criteria": [], "slices": []}
    config["intervals"] = {"resamples": 20}
    [(name, source)] = config["baselines"].items()
    key = "values" if task == "measurement" else "predictions"
    old = run(config | {key: source, "baselines": {}}).folder
    done = run(config | {"baselines": {name: source, "old": old}})
    live, stored = (done.results["comparisons"][each]["metrics"] for each in (name, "old"))
    main = done.results["method"]["headline"][0]
    for metric, entry in live.items():
        assert stored[metric]["difference"] == pytest.approx(entry["difference"], abs=1e-12), metric
    assert stored[main]["ci"] == pytest.approx(live[main]["ci"], abs=1e-12)
    if task == "binary":
        assert cli("verify", done.folder).status == 0
        assert cli("explore", done.folder).status == 0


@pytest.fixture
def config(write):
    rows = "".join(f"s{i},{i % 2},{'ab'[i < 20]}\n" for i in range(40))
    truth = write("t.csv", "id,label,site\n" + rows)
    base = {"task": "binary", "truth": truth, "metrics": ["accuracy"]}
    return lambda wrong, **keys: base | {"predictions": write("p.csv", answers(wrong))} | keys


@pytest.mark.parametrize("anonymize", [False, True])
def test_it_gates_slices_without_its_predictions(run, config, anonymize):
    old = run(config(2, report={"anonymize": anonymize})).folder
    criteria = [NO_WORSE[0] | {"slice": {"site": "each"}}]
    results = run(config(6, baselines={"old": old}, criteria=criteria)).results
    assert [c["value"] for c in results["criteria"]] == pytest.approx([0, -0.2])
    assert results["verdict"] == "fail"


def test_corrected_labels_hold_back_a_pass(cli, run, config):
    old = run(config(8)).folder
    Path("t.csv").write_text(Path("t.csv").read_text().replace("s0,0", "s0,1"))
    done = run(config(4, baselines={"old": old}, criteria=NO_WORSE), formats="html")
    assert done.results["verdict"] == "inconclusive"
    assert done.findings["baseline_other_labels"]["details"] == {"changed": 1}
    assert "p_value" not in done.results["comparisons"]["old"]["metrics"]["accuracy"]


def test_its_open_doubts_hold_back_a_pass(run, config):
    old = run(config(38)).folder  # its labels look swapped
    assert (
        run(config(4, baselines={"old": old}, criteria=NO_WORSE)).results["verdict"]
        == "inconclusive"
    )


def test_another_method_or_an_edited_folder_is_refused(run, config):
    old = run(config(8, exclude=[{"id": "s1", "reason": "Blurred"}])).folder
    assert set(run(config(4, baselines={"old": old})).codes) == {"not_comparable"}
    (old / "results.json").write_text((old / "results.json").read_text() + " ")
    assert run(config(4, baselines={"old": old})).codes == ["invalid_run"]


def test_a_suite_stands_for_its_run_of_the_same_repeat(cli, run, config, write):
    def suite(wrong, **keys):
        for repeat, count in enumerate(wrong, 1):
            write(f"r{repeat}.csv", answers(count))
        return run(config(0, predictions="r$repeat.csv", repeats=[1, 2], name="m", **keys), "-j", 1)

    done = suite([4, 6], baselines={"old": suite([8, 2]).folder}, criteria=NO_WORSE)
    [criterion] = done.results["items"]["m"]["criteria"]
    assert (criterion["values"], criterion["verdict"]) == (pytest.approx([0.1, -0.1]), "fail")
    assert cli("verify", done.folder, "-j", 1).status == 0
