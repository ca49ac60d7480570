"""A table that lists the training rows beside the test rows."""

import pytest

CONFIG = {"task": "binary", "truth": "d.csv", "predictions": "d.csv", "intervals": False}


@pytest.mark.parametrize(
    ("values", "keys", "count"),
    [
        ("train train test test", {}, 2),
        ("Train Val Val Val", {}, 1),
        ("train bus car bus", {}, None),
        ("train test test test", {"exclude": [{"id": "s0", "reason": "trained on"}]}, None),
        ("train train test test", {"slices": ["part"]}, None),
    ],
)
def test_scoring_the_training_rows_is_a_doubt(run, write, values, keys, count):
    rows = (f"s{at},{at % 2},0.{at + 3},{value}\n" for at, value in enumerate(values.split()))
    write("d.csv", "id,label,score,part\n" + "".join(rows))
    done = run(CONFIG | keys)
    assert done.findings.get("tested_on_training_set", {}).get("count") == count
    assert done.status == (1 if count else 0)
