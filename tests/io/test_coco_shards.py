"""Several COCO truth files, each of which numbers its images from 1."""

import pytest

import evalpipe
from tests.refusals import refused


def box(left, **more):
    return {"image_id": 1, "category_id": 1, "bbox": [left, 0, 9, 9], **more}


def mean_ap(write, results, night="2.jpg"):
    truth = [
        write(
            f"gt/{part}.json",
            {
                "images": [{"id": 1, "file_name": name}],
                "categories": [{"id": 1, "name": "car"}],
                "annotations": [box(left, id=1)],
            },
        )
        for part, name, left in (("day", "1.jpg", 0), ("night", night, 50))
    ]
    predictions = [write(f"pred/{name}.json", found) for name, found in results.items()]
    config = {"task": "detection", "protocol": "coco", "intervals": False}
    scored = evalpipe.evaluate(config | {"truth": truth, "predictions": predictions})
    return scored.metrics["map"].value


DAY, NIGHT = box(0, score=0.9), box(50, score=0.8)


@pytest.mark.parametrize(
    "results",
    [
        {"night": [NIGHT], "day": [DAY]},
        {"all": [DAY | {"file_name": "1.jpg"}, NIGHT | {"file_name": "2.jpg"}]},
        {"all": [DAY, NIGHT | {"image_id": 2}]},
    ],
)
def test_each_result_finds_its_own_image(write, results):
    assert mean_ap(write, results) == pytest.approx(1)


@pytest.mark.parametrize("results", [{"all": [DAY, NIGHT]}, {"a": [DAY], "b": [NIGHT]}])
def test_an_id_of_two_images_is_refused(write, results):
    with refused("ambiguous_input", "id 1 .*'1.jpg', '2.jpg'"):
        mean_ap(write, results)


def test_one_name_for_the_images_of_two_pairs_is_refused(write):
    with refused("ambiguous_input", "'1.jpg'.*`file_name`"):
        mean_ap(write, {"day": [DAY], "night": [NIGHT]}, night="1.jpg")
