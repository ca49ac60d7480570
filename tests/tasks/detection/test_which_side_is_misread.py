import pytest


@pytest.mark.parametrize("misread", ["truth", "predictions"])
def test_the_misread_side_is_named_though_misreading_both_fits_too(run, write, misread):
    config = {"task": "detection", "protocol": "coco", "intervals": False}
    for side, shift, score in (("truth", 0, ""), ("predictions", 1, " 0.9")):
        for i in range(6):
            x = 100 + 40 * i + shift
            write(f"{side}/{i}.txt", f"cat{score} {x} {x} {x + 20 + i} {x + 20 + i}\n")
        config[side] = {"path": side, "box_format": "xywh" if side == misread else "xyxy"}
    first = run(config).results["findings"][0]
    assert first["code"] == "box_reading"
    details = first["details"]
    assert (details["side"], details["line"]) == (misread, "box_format: xyxy")
