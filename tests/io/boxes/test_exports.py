"""What particular tools put in their files."""

import pytest

from tests.tasks.detection.scenes import box, data_set, found

A, B = [0, 0, 10, 10], [50, 50, 20, 20]


@pytest.fixture
def detect(run):
    base = {"task": "detection", "protocol": "coco", "intervals": False}
    return lambda truth, model: run(base | {"truth": truth, "predictions": model})


@pytest.mark.parametrize(("no", "yes"), [(0.0, 1.0), (False, True), ("0", "1"), (None, 1)])
def test_spellings_of_iscrowd(detect, write, no, yes):
    truth = data_set([box(A, iscrowd=no), box(B, iscrowd=yes)])
    assert detect(write("t.json", truth), write("p.json", [found(A)])).value("map") == 1


def test_roboflows_unused_root_category_may_share_a_name(detect, write):
    model, classes = write("p.json", [found(A)]), {0: "pothole", 1: "pothole"}
    done = detect(write("t.json", data_set([box(A)], classes=classes)), model)
    assert (done.value("map"), list(done.results["classes"])) == (1, ["pothole"])
    done = detect(write("t.json", data_set([box(A), box(B, label=0)], classes=classes)), model)
    assert (done.status, "category names" in done.stderr) == (2, True)


def test_open_images_writes_minus_one_for_not_known(detect, write):
    rows = "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\na,cat,1,.1,.5,.1,.5,-1\n"
    assert detect(write("t.csv", rows), write("p.csv", rows)).value("map") == 1


def test_width_beside_corners_may_be_the_boxes_own(detect, write):
    header = "image,label,x1,y1,x2,y2,width,height\n"
    model = write("p.csv", "image,label,score,x1,y1,x2,y2\na,cat,1,50,50,70,70\n")
    done = detect(write("t.csv", header + "a,cat,50,50,70,70,20,20\n"), model)
    assert (done.value("map"), "outside_image" in done.findings) == (1, False)
    done = detect(write("t.csv", header + "a,cat,50,50,70,70,60,60\n"), model)
    assert "outside_image" in done.findings
    done = detect(write("t.csv", header + "a,cat,50,50,70,70,1,1\n"), model)
    assert (done.status, "1 × 1" in done.stderr) == (1, True)
    done = detect(write("t.csv", header + "a,cat,0,0,9,9,80,80\na,cat,5,5,9,9,90,80\n"), model)
    assert (done.status, "line 3" in done.stderr) == (2, True)


def test_class_names_that_are_digits(detect, write):
    truth = write("t.json", data_set([box(A, label=1), box(B, label=2)], classes=["2", "1"]))
    rows = "im001,2,1,0,0,10,10\nim001,1,1,50,50,20,20\n"
    assert detect(truth, write("p.csv", "image,name,score,x,y,w,h\n" + rows)).value("map") == 1
    unclear = detect(truth, write("p.csv", "image,label,score,x,y,w,h\n" + rows))
    assert "names_or_values" in unclear.findings
