import pytest

from tests.tasks.detection.scenes import box, data_set, found

A = [0, 0, 10, 10]


def test_adding_criteria_and_a_decision_rule_departs_from_no_benchmark(run, write):
    write("rows.csv", "label,predicted\na,a\nb,a\n")
    write("team.yaml", "benchmark: {version: 1, samples: 2}\ntask: multiclass\ntruth: rows.csv\n")
    config = {"extends": "team.yaml", "predictions": "rows.csv", "decision_rule": "interval"}
    method = run(config | {"criteria": [{"metric": "accuracy", "min": 0.5}]}).results["method"]
    assert (method["standard"], method["departures"]) == (True, [])


@pytest.mark.parametrize(
    ("benchmark", "change", "setting"),
    [
        ("mine.yaml", {"blacklist": "blacklist.txt"}, "blacklist"),
        ("mine.yaml", {"truth": {"classes": {1: "cat", 2: "cat"}}}, "truth.classes"),
        ("mine.yaml", {"truth": {"box_format": "cxcywh"}}, "truth.box_format"),
        ("with-blacklist.yaml", {}, "blacklist"),
    ],
)
def test_changing_what_counts_as_truth_departs(run, write, benchmark, change, setting):
    write("t.json", data_set([box(A), box(A, label=2)], classes=["cat", "dog"]))
    write("p.json", [found(A)]), write("blacklist.txt", "im001 dog\n")
    write("mine.yaml", "benchmark: {}\ntask: detection\nprotocol: coco\ntruth: {path: t.json}\n")
    write("with-blacklist.yaml", "extends: mine.yaml\nbenchmark: {needs_blacklist: true}\n")
    method = run({"extends": benchmark, "predictions": "p.json", **change}).results["method"]
    assert (method["standard"], [d["setting"] for d in method["departures"]]) == (False, [setting])


@pytest.mark.parametrize(("cap", "expected"), [(300, [1, 10, 300]), (10, [1, 10]), (5, [1, 5])])
def test_a_benchmarks_recall_follows_another_cap(run, write, cap, expected):
    write("t.json", data_set([box(A)], classes=["person"])), write("p.json", [found(A)])
    config = {"extends": "coco-val2017", "truth": "t.json", "predictions": "p.json"}
    results = run(config | {"intervals": False}, "--set", f"max_detections={cap}").results
    assert [
        int(name[3:]) for name in results["metrics"] if name[3:].isdigit() and "mar" in name
    ] == expected
    assert [d["setting"] for d in results["method"]["departures"]] == ["max_detections", "samples"]


def test_null_undoes_an_inherited_label_map_entry_and_nothing_else(run, write):
    write("rows.csv", "label,predicted\nfox,fox\ndog,dog\n")
    config = {"task": "multiclass", "truth": {"path": "rows.csv"}, "predictions": "rows.csv"}
    drop = {"truth": {"path": "rows.csv", "label_map": {"fox": None}}}
    done = run(config | drop)
    assert (done.status, "cannot leave out a class" in done.stderr) == (2, True)
    write("base.yaml", config | {"truth": {"label_map": {"fox": "dog"}}})
    assert run({"extends": "base.yaml", **drop}).value("accuracy") == 1
