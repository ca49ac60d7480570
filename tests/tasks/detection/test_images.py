"""Which images are scored, and how another file's names find them."""

import pytest
from PIL import Image

from evalpipe.data.image_index import ImageIndex
from tests.tasks.detection.scenes import box, data_set, found

A = [0, 0, 10, 10]


@pytest.mark.parametrize(
    ("names", "references", "expected"),
    [
        (["a.jpg", "b.jpg"], ["b", "a"], [1, 0]),
        (["a.jpg", "b.jpg"], ["C:\\data\\b.PNG"], [1]),
        (["x/1.jpg", "y/1.jpg"], ["/data/y/1.jpg"], [1]),
        (["x/1.jpg", "y/1.jpg"], ["1.jpg"], [-1]),
        (["000042", "000007"], ["7", "42"], [1, 0]),
        (["007", "7"], ["7", "007"], [1, 0]),
        (["1.jpg"], ["x/1.jpg", "y/1.jpg"], [-1, -1]),
        (["v1.2", "v1.3"], ["v1.3.jpg"], [1]),
        (["a.jfif", "b.png.jpg", "c.jpg.jpg"], ["c.jpg", "b.png", "a"], [2, 1, 0]),
    ],
)
def test_names_find_their_image_or_none(names, references, expected):
    assert ImageIndex(names).find(references).tolist() == expected


def test_the_list_adds_empty_images_and_leaves_others_out(score, write):
    truth = data_set([box(A), box(A, 2)], 2)
    results = [found(A, 0.8, "im001"), found(A, 0.7, "im002"), found(A, 0.9, "extra")]
    done = score(truth, results, image_list=write("list.txt", "im001\nextra\n"))
    assert [done.value(name) for name in ("map", "tp", "fp", "fn")] == [0.5, 1, 1, 0]
    assert {"images_off_list", "images_without_truth"} <= set(done.findings)


def test_a_data_set_with_scores_joins_by_name_and_not_by_id(score):
    truth = data_set([box(A, 1, 1)], 2, ["cat", "dog"])
    model = data_set([found(A, 0.9, 2, 2)], 2, ["dog", "cat"])
    model["images"][0]["id"], model["images"][1]["id"] = 2, 1
    assert score(truth, model).value("map") == 1


def test_an_unknown_id_is_not_taken_for_a_file_name(score):
    """Ids from 0 against ids from 1, where the files happen to be numbered from 0."""
    truth = data_set([box(A), box(A, 2)], 2)
    for image in truth["images"]:
        image["file_name"] = f"{image['id'] - 1:04}.jpg"
    done = score(truth, [found(A, image=0), found(A, image=1)])
    assert done.status == 2


def test_an_imagenet_submission_numbers_its_images_and_classes(run, write):
    xml = "<annotation><object><name>n02672831</name><bndbox>{}</bndbox></object></annotation>"
    corners = "<xmin>0</xmin><ymin>0</ymin><xmax>50</xmax><ymax>50</ymax>"
    for name in "cba":
        write(f"val/{name}.xml", xml.format(corners))
    config = {
        "extends": "ilsvrc-det",
        "truth": "val",
        "image_list": write("val.txt", "c 1\nb 2\na 3\n"),
        "blacklist": write("blacklist.txt", "3 n02672831\n"),
        "predictions": {"path": write("p.txt", "1 1 0.9 0 0 50 50\n"), "format": "voc_results"},
    }
    assert run(config).value("map") == 0.5


def test_ids_that_are_read_as_file_names_get_a_finding(score):
    truth = data_set([box(A, i) for i in (1, 2, 3)], 3)
    for image, name in zip(truth["images"], ("03.jpg", "40.jpg", "50.jpg"), strict=True):
        image["file_name"] = name
    done = score(truth, [found(A, image=i) for i in (3, 40, 50)])
    assert done.value("map") == 1
    assert "names_or_ids" in done.findings


def numbered_against_their_ids():
    """Image 1 is 2.jpg and holds the object; image 2 is 1.jpg."""
    truth = data_set([box(A)], 2)
    truth["images"][0]["file_name"], truth["images"][1]["file_name"] = "2.jpg", "1.jpg"
    return truth


def test_ids_that_could_be_file_names_get_a_finding(score):
    done = score(numbered_against_their_ids(), [found(A)])
    assert (done.value("map"), "ids_or_names" in done.findings) == (1, True)


@pytest.mark.parametrize(("image", "name"), [(2, "2.jpg"), (1, "renamed.jpg")])
def test_file_names_in_results_come_before_ids_when_the_truth_has_them(score, image, name):
    done = score(numbered_against_their_ids(), [found(A, image=image, file_name=name)])
    assert done.value("map") == 1


@pytest.mark.parametrize(
    ("header", "site", "code"), [("image_id", "a", "ids_or_names"), ("image", "b", "names_or_ids")]
)
def test_the_header_of_metadata_tells_ids_from_names(score, write, header, site, code):
    metadata = write("sites.csv", f"{header},site\n1,a\n2,b\n")
    results = [found(A, image="2.jpg")]
    done = score(numbered_against_their_ids(), results, metadata=metadata, slices=["site"])
    assert done.results["slices"]["site"][site]["metrics"]["map"]["value"] == 1
    assert done.findings[code]["details"] == {"side": "metadata"}


def test_a_yolo_image_without_objects_may_be_off_the_list(run, write):
    write("labels/a.txt", "0 .5 .5 .2 .2\n")
    for name, score in (("a", 0.8), ("empty", 0.9)):
        write(f"found/{name}.txt", f"0 .5 .5 .2 .2 {score}\n")
        Image.new("L", (9, 9)).save(write(f"images/{name}.png", ""))
    config = {"task": "detection", "protocol": "coco", "images": "images", "intervals": False}
    config |= {"truth": {"path": "labels", "format": "yolo"}}
    config |= {"predictions": {"path": "found", "format": "yolo"}}
    assert run(config).value("map") == 0.5
    done = run(config | {"image_list": write("list.txt", "a\n")})
    assert (done.value("map"), done.results["accounting"]["excluded"]) == (1, 1)
