"""The cap on detections belongs to AP and AR. Counts at a threshold take every detection."""

import pytest

import evalpipe


@pytest.mark.parametrize("protocol", ["coco", "lvis"])
def test_counts_take_the_detections_past_the_cap(write, protocol):
    def box(at, **more):
        return {"image_id": 1, "category_id": 1, "bbox": [20 * at, 0, 9, 9], **more}

    truth = {
        "images": [{"id": 1, "neg_category_ids": [], "not_exhaustive_category_ids": []}],
        "categories": [{"id": 1, "name": "cell", "frequency": "f"}],
        "annotations": [box(at, id=at + 1) for at in range(4)],
    }
    # Two hits within the cap; past it, one more hit and three false positives.
    found = [box(at, score=0.9 - rank / 100) for rank, at in enumerate([0, 1, 7, 2, 8, 9])]
    config = {"task": "detection", "protocol": protocol, "max_detections": 2, "intervals": False}
    results = evalpipe.evaluate(
        config | {"truth": write("t.json", truth), "predictions": write("p.json", found)}
    )
    values = [results.metrics[name].value for name in ("precision", "recall", "map", "mar2")]
    assert values == pytest.approx([3 / 6, 3 / 4, 51 / 101, 2 / 4])
    assert results.to_frame("detections")["over_cap"].to_list() == [False] * 2 + [True] * 4
