"""An interval that is wide for want of groups, not for its spread, says so."""

import pytest


@pytest.mark.parametrize(
    ("wrong_in_a_group", "level"), [((1, 1, 1, 2), "warning"), ((0, 0, 0, 5), None)]
)
def test_it_is_flagged_only_where_groups_vary_little(run, write, wrong_in_a_group, level):
    # 60 groups of five, a quarter wrong either way. The room below is 0.75 × 3.84 / 63.84 = 0.045;
    # twice the standard error is 0.023 in the first case and 0.11 in the second.
    rows = [
        f"g{group},{(group + i) % 2},{(group + i + (i < wrong_in_a_group[group % 4])) % 2}\n"
        for group in range(60)
        for i in range(5)
    ]
    write("rows.csv", "site,label,predicted\n" + "".join(rows))
    config = {"task": "binary", "truth": "rows.csv", "predictions": "rows.csv"}
    config |= {"metrics": ["accuracy"], "criteria": [{"metric": "accuracy", "min": 0.5}]}
    done = run(config | {"intervals": {"group": "site"}})
    assert done.value("accuracy") == 0.75
    assert done.findings.get("interval_cautious", {}).get("level") == level
    assert "interval_cautious" not in run(config).findings
