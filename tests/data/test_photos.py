"""Every photograph's size is checked, and damaged photographs are named."""

import io

import numpy as np
import pytest
from PIL import Image, ImageFile

import evalpipe
from evalpipe.io.formats.images import opened
from tests.refusals import refused


def picture(width, height, kind="png"):
    file, pixels = (
        io.BytesIO(),
        np.random.default_rng(0).integers(0, 256, (height, width), np.uint8),
    )
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def detection(write, photos, size, ending="png"):
    """Pixels in the truth and fractions in the predictions, so the stated size matters."""
    images, objects = [], []
    for number, photo in enumerate(photos):
        name = f"im{number:03}"
        write(f"photos/{name}.{ending}", photo)
        write(f"pred/{name}.txt", "0 0.25 0.25 0.5 0.45 0.9")
        images.append(
            {"id": number, "file_name": f"{name}.{ending}", "width": size[0], "height": size[1]}
        )
        box = [0, 0, size[0] / 2, size[1] / 2]
        objects.append({"id": number + 1, "image_id": number, "category_id": 0, "bbox": box})
    truth = {"images": images, "annotations": objects, "categories": [{"id": 0, "name": "cat"}]}
    return {
        "task": "detection",
        "protocol": "coco",
        "truth": write("truth.json", truth),
        "predictions": {"path": "pred", "format": "yolo"},
        "images": "photos",
        "intervals": False,
    }


def wrong_sizes(config):
    findings = evalpipe.evaluate(config | {"metrics": ["map"]}).findings
    return [(f.count, f.details["total"]) for f in findings if f.code == "size_against_photo"]


@pytest.mark.filterwarnings("ignore")
def test_every_photograph_is_compared_with_its_stated_size(write):
    photos = [picture(40, 20), picture(20, 40)] * 200
    assert wrong_sizes(detection(write, photos, (40, 20))) == [(200, 400)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "webp"])
def test_a_large_photograph_of_any_format_is_compared(write, kind):
    photos = [picture(600, 800, kind)]
    assert len(photos[0]) > 128 << 10
    assert wrong_sizes(detection(write, photos, (800, 600), kind)) == [(1, 1)]


def test_damaged_photographs_get_a_warning(run, write):
    write("photos/a.png", b"not a picture"), write("photos/b.png", picture(40, 20)[:99])
    write("table.csv", "id,label,score\na,0,0.9\nb,1,0.1\nc,1,0.8\nd,0,0.3\ne,1,0.95\n")
    config = {"task": "binary", "truth": "table.csv", "predictions": "table.csv"}
    config |= {"images": "photos", "intervals": False}
    expected = "2 photographs in photos could not be read and were left out: 'a.png', 'b.png'."
    assert expected in run(config, "--quiet", formats="html").stderr
    with pytest.warns(UserWarning, match=expected):
        evalpipe.evaluate(config | {"report": {"formats": ["html"]}}, out="again")


@pytest.mark.parametrize("kind", ["bmp", "gif", "jpeg", "png"])
def test_a_cut_image_is_refused_even_if_the_process_allows_them(monkeypatch, kind):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)  # as importing WeasyPrint does
    with refused("unreadable_file"), opened(picture(64, 64, kind)[:-500], "cut") as image:
        image.load()
    assert ImageFile.LOAD_TRUNCATED_IMAGES
