import pytest

from tests.tasks.detection.scenes import box, data_set, found

PLACES = [(50 * i, 0, 40, 40) for i in range(20)]


@pytest.mark.parametrize(("difficult", "is_doubted"), [(10, False), (11, True)])
def test_a_truth_that_is_mostly_difficult_is_doubted(score, difficult, is_doubted):
    truth = data_set([box(at, difficult=int(i < difficult)) for i, at in enumerate(PLACES)])
    done = score(truth, [found(at) for at in PLACES], protocol="voc2012")
    assert done.findings.get("mostly_ignored", {}).get("doubt", False) == is_doubted


def test_detections_on_ignored_objects_are_not_called_false(score):
    truth = data_set([box(PLACES[0]), box(PLACES[1], label=2, difficult=1)], classes="ab")
    results = [found(PLACES[0]), found(PLACES[1], label=2), found(PLACES[2], label=2)]
    done = score(truth, results, protocol="voc2012")
    assert done.findings["detected_without_truth"]["details"]["detections"] == done.value("fp") == 1
