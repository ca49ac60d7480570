def test_adding_criteria_and_a_decision_rule_departs_from_no_benchmark(run, write):
    write("rows.csv", "label,predicted\na,a\nb,a\n")
    write("team.yaml", "benchmark: {version: 1, samples: 2}\ntask: multiclass\ntruth: rows.csv\n")
    config = {"extends": "team.yaml", "predictions": "rows.csv", "decision_rule": "interval"}
    method = run(config | {"criteria": [{"metric": "accuracy", "min": 0.5}]}).results["method"]
    assert (method["standard"], method["departures"]) == (True, [])
