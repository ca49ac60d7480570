"""Slice values that differ only as typing does."""

from tests.tasks.classification.support import findings, record


def sliced(sites):
    return record({"label": [*"abab"], "site": sites}, [*"abab"], slices=["site"])


def test_they_stay_apart_with_a_warning():
    results = sliced(["Seoul", "seoul", "Busan", "Busan"])
    assert list(results["slices"]["site"]) == ["Busan", "Seoul", "seoul"]
    assert findings(results)["label_twins"]["details"]["labels"] == "'Seoul', 'seoul'"


def test_a_sign_is_no_typing_mark():
    assert "label_twins" not in findings(sliced(["A", "A-", "1", "-1"]))
