"""The explorer, opened from disk as a labelling team would open it."""

import csv
import io
import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from evalpipe.registry import TASKS

BOX = re.compile(r"M[^a-z]+h[^a-z]+v[^a-z]+h[^a-z]+z")
PHONE = (390, 664)
WITH_SHAPES = [
    "detection",
    "instance_segmentation",
    "rotated_detection",
    "keypoints",
    "segmentation",
    "panoptic",
    "volumes",
]


def whole(text):
    return int(text.replace(",", ""))


def counts(page):
    shown = page.locator("[data-outcome] b").all_inner_texts()
    return dict(zip(("tp", "fp", "fn"), map(whole, shown), strict=True))


def listed(page):
    return page.locator(".sample .open b, td .open").all_inner_texts()


def table(page):
    """The model's rows in the open sample."""
    rows = page.locator("#details table").first.locator("tr:has(td)")
    expect(rows.first).to_be_attached()
    return rows.evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent))")


def matrix_of(page):
    cells = "[...document.querySelectorAll('.matrix button')].map(b => [b.title, b.textContent])"
    return dict(page.evaluate(cells))


def reported_matrix(results):
    matrix = results["diagnostics"]["confusion"]
    names = [*matrix["labels"], "(none)"]
    cells = zip(matrix["truth"], matrix["predicted"], matrix["counts"], strict=True)
    return {f"{names[t]} → {names[p]}": f"{n:,}" for t, p, n in cells}


def exported(page):
    with page.expect_download() as download:
        page.locator("#export").click()
    text = Path(download.value.path()).read_text(encoding="utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def rectangles(locator):
    return locator.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")


def are_apart(a, b):
    sides = (("left", "right"), ("top", "bottom"))
    return any(a[end] <= b[start] + 0.1 or b[end] <= a[start] + 0.1 for start, end in sides)


@pytest.fixture
def explored(run, cli):
    def of(config, *flags):
        done = run(config | {"intervals": False})
        made = cli("explore", done.folder, "--out", "explorer", *flags)
        assert made.status == 0, done.stderr + made.stderr
        return done.results

    return of


# Counts


@pytest.mark.parametrize("task", TASKS)
def test_every_task_opens_on_a_phone_with_samples_and_the_counts_of_its_report(
    example, visit, task
):
    folder, results = example(task)
    page = visit(folder, size=PHONE)
    expect(page.locator(".sample").first).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]
    for name, entry in list(results["classes"].items())[:3]:
        page.locator(f"[data-class={json.dumps(name)}]").dispatch_event("click")
        for rate in {"precision", "recall"} & entry["metrics"].keys():
            shown, value = page.locator(f"#{rate} b").inner_text(), entry["metrics"][rate]["value"]
            assert shown == "n/a" if value is None else abs(float(shown) - value) < 6e-5


@pytest.mark.parametrize("task", ["binary", "multiclass", "detection", "segmentation", "panoptic"])
def test_the_matrix_is_the_reports_and_a_cell_opens_its_samples(example, visit, task):
    folder, results = example(task)
    page = visit(folder, "view=confusions&outcome=tp")
    assert matrix_of(page) == reported_matrix(results)
    cell = page.locator(".matrix .wrong button").first
    size = whole(cell.inner_text())
    cell.click()
    assert len(listed(page)) == size if task in ("binary", "multiclass") else listed(page)


def test_under_weights_each_matrix_says_what_it_counts(cli, run, write, visit):
    rows = write("t.csv", "id,label,score,w\n1,1,0.9,5\n2,1,0.2,3\n3,0,0.1,2\n")
    config = {"task": "binary", "truth": rows, "predictions": rows, "weights": "w"}
    done = run(config | {"intervals": False}, formats="html")
    assert done.results["diagnostics"]["confusion"]["counts"] == [1, 1, 1]
    assert "not weighted" in (done.folder / "report.html").read_text("utf-8")
    cli("explore", done.folder, "--out", "explorer")
    page = visit("explorer", "view=confusions")
    assert sorted(matrix_of(page).values()) == ["2", "3", "5"]
    expect(page.locator("#view-note")).to_contain_text("sums of weights")


def test_the_slider_agrees_with_the_report_and_every_error_has_one_kind(example, visit):
    folder, results = example("detection")
    page, diagnostics = visit(folder), results["diagnostics"]
    for kind, entry in diagnostics["errors"]["kinds"].items():
        assert page.locator(f"[data-kind={kind}] span").last.inner_text() == f"{entry['count']:,}"
    below = []
    for row in diagnostics["thresholds"][2::8]:
        page.locator("#score").fill(f"{row['threshold']:g}")
        shown = counts(page)
        assert shown.items() <= row["values"].items()
        by_kind = page.locator("[data-kind] span:nth-child(2)").all_inner_texts()
        assert sum(map(whole, by_kind)) == shown["fp"] + shown["fn"]
        below.append(whole(page.locator("[data-kind=low_score] span").nth(1).inner_text()))
    assert below[0] < below[1] < below[2]


def test_without_a_threshold_nothing_is_counted_until_the_slider_moves(explored, write, visit):
    rows = write("t.csv", "id,label,score\na,1,30\nb,0,20\nc,1,15\nd,0,10\n")
    results = explored({"task": "binary", "truth": rows, "predictions": rows})
    assert results["metrics"].get("recall", {}).get("value") is None
    page = visit("explorer")
    assert set(page.locator("#counts b").all_inner_texts()) == {"n/a"}
    expect(page.locator(".sample.wrong")).to_have_count(0)
    page.locator("#score").fill("18")
    assert counts(page) == {"tp": 1, "fp": 1, "fn": 1}


def test_the_slider_says_that_it_replaces_class_thresholds(example, visit):
    page = visit(example("multilabel")[0])
    expect(page.locator("#score-value")).to_have_text("set per class")
    page.locator("#score").fill("0.3")
    expect(page.locator("#counts-note")).to_contain_text("per-class thresholds")


ROWS_AT_ONCE = {"multiclass": 3000, "detection": 400}  # so that each is read in a few parts


@pytest.mark.parametrize("task", ROWS_AT_ONCE)
def test_a_large_run_lists_its_worst_and_counts_all(example, cli, visit, monkeypatch, task):
    folder, results = example(task)
    name, values = next(iter(results["slices"].items()))
    in_slice = f"slice.{name}={next(iter(values))}"
    page = visit(folder)
    worst, expected = listed(page)[:6], counts(page)
    expected_in_slice = counts(visit(folder, in_slice))
    monkeypatch.setattr("evalpipe.api.explore._ROWS_AT_ONCE", ROWS_AT_ONCE[task])
    done = cli("explore", folder.parent / "run", "--out", "explorer", "--samples", 8)
    assert "the worst 8 of" in done.stdout
    page = visit("explorer")
    assert (len(listed(page)), listed(page)[:6], counts(page)) == (8, worst, expected)
    expect(page.locator("#view-note")).to_contain_text("the worst 8 of")
    expect(page.locator("#score")).to_be_hidden()
    assert counts(visit("explorer", in_slice)) == expected_in_slice
    assert matrix_of(visit("explorer", "view=confusions")) == reported_matrix(results)


# Pictures


@pytest.mark.parametrize("name", WITH_SHAPES)
def test_the_worst_class_leads_to_its_truth_prediction_and_baseline(example, visit, name):
    folder, results = example(name)
    metric, [baseline] = results["method"]["class_metric"], results["comparisons"]
    worst = min(results["classes"], key=lambda c: results["classes"][c]["metrics"][metric]["value"])
    page = visit(folder, f"baseline={baseline}")
    first = page.locator("#classes button").first
    assert first.get_attribute("data-class") == worst
    first.click()
    page.locator(".card .open").first.click()
    assert worst in table(page)[0][:2]
    expect(page.locator("#details tr:has(td)").first).to_have_class("wrong")
    expect(page.locator("#stage .shape.wrong:not(.faded)").first).to_be_attached()
    expect(page.locator("#stage .name", has_text=worst).first).to_be_visible()
    expect(page.locator("#legend")).to_contain_text("Correct")
    panels = [page.locator(f"[data-panel={side}]") for side in ("truth", "predicted", "baseline")]
    assert all(are_apart(*pair) for pair in combinations(rectangles(page.locator("figure")), 2))
    page.locator("#close").click()
    page.locator(".chip", has_text="Class:").click()
    page.locator(".card .open").first.click()
    expect(page.locator("#viewer")).to_be_visible()
    for panel in panels:
        paths = panel.locator(".shape path").evaluate_all("a => a.map(p => p.getAttribute('d'))")
        assert {bool(BOX.fullmatch(path)) for path in paths} == {name == "detection"}
    page.keyboard.press("b")
    expect(panels[2]).to_have_count(0)


def colour_at(page, panel, x, y):
    """What the screen shows at a point of the image."""
    svg = page.locator(f"[data-panel={panel}] svg")
    point = svg.evaluate(f"s => new DOMPoint({x}, {y}).matrixTransform(s.getScreenCTM()).toJSON()")
    clip = {"x": point["x"], "y": point["y"], "width": 1, "height": 1}
    return Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB").getpixel((0, 0))


def save_photograph(path, turned=False):
    """400 × 200 once upright, green on the left and black on the right."""
    photo, exif = Image.new("RGB", (400, 200)), Image.Exif()
    photo.paste((0, 200, 0), (0, 0, 200, 200))
    exif[0x0112] = 6 if turned else 1
    Path(path).parent.mkdir(exist_ok=True)
    (photo.rotate(90, expand=True) if turned else photo).save(path, exif=exif)


def test_a_label_map_lies_on_its_jpeg_and_only_the_chosen_class_is_painted(explored, visit):
    truth = np.zeros((200, 400), np.uint8)
    truth[20:60, 220:260], truth[120:160, 220:260], truth[100, 300] = 1, 2, 3
    for folder, labels in (("t", truth), ("p", np.where(truth == 3, 0, truth.clip(max=1)))):
        Path(folder).mkdir()
        Image.fromarray(labels.astype(np.uint8)).save(f"{folder}/a.png")
    save_photograph("photos/a.jpg")
    explored({"task": "segmentation", "truth": "t", "predictions": "p", "images": "photos"})
    page = visit("explorer", "class=3")
    expect(page.locator(".summary")).to_have_text("1 of 1 pixel wrong")
    page = visit("explorer", "class=2&open=a")
    assert table(page)[0][:3] == ["2", "1", "1,600"]
    page.keyboard.press("l")
    assert colour_at(page, "truth", 100, 100) == pytest.approx((0, 200, 0), abs=6)
    assert colour_at(page, "truth", 240, 140) == pytest.approx((230, 126, 0), abs=6)  # 90% orange
    assert colour_at(page, "truth", 240, 40) == pytest.approx((0, 0, 0), abs=6)


OBJECTS = """image,label,x1,y1,x2,y2,pose
a.jpg,cat,20,20,120,120,sitting
a.jpg,dog,300,150,310,160,lying
"""
DETECTIONS = """image,label,score,x1,y1,x2,y2
a.jpg,dog,0.8,22,20,120,120
a.jpg,cat,0.3,20,20,120,121
a.jpg,cat,0.9,220,20,280,90
a.jpg,dog,0.7,300,150,310,160
"""


@pytest.fixture
def pets(explored, write):
    """A cat taken for a dog and found only at 0.3, a cat on nothing, and a small dog."""
    save_photograph("photos/a.jpg", turned=True)
    files = {"truth": write("t.csv", OBJECTS), "predictions": write("p.csv", DETECTIONS)}
    config = {"task": "detection", "protocol": "coco", "images": "photos"} | files
    return lambda **keys: explored(config | keys)


def test_a_confusion_is_one_row_with_its_own_score_on_a_turned_jpeg(pets, visit):
    pets()
    page = visit("explorer", "open=a.jpg")
    assert [row[:3] for row in table(page)] == [
        ["(none)", "cat", "0.900"],
        ["cat", "dog", "0.800"],
        ["dog", "dog", "0.700"],
    ]
    assert colour_at(page, "truth", 70, 70) == pytest.approx((0, 200, 0), abs=6)
    assert colour_at(page, "truth", 250, 50) == pytest.approx((0, 0, 0), abs=6)
    dashes = "path => getComputedStyle(path).strokeDasharray"
    assert page.locator("#stage .shape.truth path").first.evaluate(dashes) != "none"
    assert page.locator("#stage .shape.predicted path").first.evaluate(dashes) == "none"
    rows = table(visit("explorer", "open=a.jpg&score=0.85"))
    assert ["cat", "(none)", "0.300, too low", "Found below the threshold", ""] in rows


def test_a_row_zooms_to_its_object_and_no_name_covers_it(pets, visit):
    pets()
    page = visit("explorer", "open=a.jpg", PHONE)
    small, names = page.locator("#stage .shape.truth.right"), page.locator("#stage .name")
    expect(names).to_have_count(5)
    [before] = rectangles(small)
    assert all(name["height"] >= 12 and are_apart(name, before) for name in rectangles(names))
    page.locator("#details tr.right td").first.click()
    assert rectangles(small)[0]["width"] > 4 * before["width"]
    expect(small).to_be_in_viewport()
    page.locator("#zoom-fit").click()
    assert rectangles(small)[0]["width"] < 2 * before["width"]


def test_names_keep_apart_and_keys_step(example, visit):
    page = visit(example("detection")[0], "score=0.05")
    first, second = listed(page)[:2]
    page.locator(".card .open").first.click()
    expect(page.locator("#stage .name").nth(8)).to_be_visible()
    names = rectangles(page.locator("#stage .name"))
    assert all(are_apart(a, b) for a, b in combinations(names, 2))
    for key, name in (("ArrowRight", second), ("ArrowLeft", first)):
        page.keyboard.press(key)
        expect(page.locator("#viewer-id")).to_have_text(name)
    page.keyboard.press("Escape")
    expect(page.locator("#viewer")).to_be_hidden()


# Filters and the address


def test_a_column_of_objects_is_a_filter(pets, visit):
    results = pets(slices=[{"column": "object.area", "bins": [400]}, "object.pose"])
    page = visit("explorer")
    # Detections have an area of their own. Having no pose, both false ones are in every slice.
    expected = {
        "object.area": dict(
            zip(results["slices"]["object.area"], ([1, 0, 0], [0, 2, 1]), strict=True)
        ),
        "object.pose": {"lying": [1, 2, 0], "sitting": [0, 2, 1]},
    }
    for name, by_value in expected.items():
        for value, (tp, fp, fn) in by_value.items():
            page.locator(f"[name='slice.{name}']").select_option(value)
            assert counts(page) == {"tp": tp, "fp": fp, "fn": fn}
        page.locator(".chip").click()


ROWS = """id,label,score,site
=1+1,1,0.02,a
<img src=x onerror=alert(1)>,0,0.9,a
c,0,0.6,b
d,1,0.8,b
e,0,0.1,b
"""


@pytest.fixture(scope="module")
def small(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    old = ROWS.replace("0.02", "0.7").replace("0.8", "0.3").replace("0.1", "0.55")
    config = {"task": "binary", "truth": "rows.csv", "predictions": "rows.csv", "slices": "site"}
    config |= {"baselines": {"old": "old.csv"}, "intervals": False}
    for name, text in {"rows.csv": ROWS, "old.csv": old, "c.yaml": json.dumps(config)}.items():
        (folder / name).write_text(text)
    cli("run", folder / "c.yaml", "--out", folder / "run", "--format", "json")
    assert cli("explore", folder / "run", "--out", folder / "page", "--language", "ko").status == 0
    return folder / "page"


def test_the_address_holds_the_filter_and_back_undoes_one_step(small, visit):
    page = visit(small)
    page.locator("[name='slice.site']").select_option("b")
    page.locator("[data-outcome=fp]").click()
    state = page.url.partition("#")[2]
    page.locator("#score").fill("0.05")
    assert listed(page) == ["c", "e"]
    page.locator("#id").press_sequentially("zz")
    expect(page.locator("#content")).to_have_text("조건에 맞는 표본이 없습니다.")
    for left in (2, 1, 3, 5):
        page.go_back()
        expect(page.locator(".sample")).to_have_count(left)
    assert listed(visit(small, state)) == ["c"]


def test_values_are_listed_by_their_absolute_error(explored, write, visit):
    files = {
        "truth": write("t.csv", "id,value\na,10\nb,20\nc,30\n"),
        "predictions": write("p.csv", "id,value\na,12\nb,20.5\nc,23\n"),
    }
    explored({"task": "regression", "unit": "mm"} | files)
    page = visit("explorer")
    assert listed(page) == ["c", "a", "b"]
    expect(page.locator(".sample").first).to_contain_text("30 mm → 23 mm")


def test_a_new_list_starts_at_its_top(example, visit):
    page = visit(example("detection")[0])
    assert page.locator("main").evaluate("main => (main.scrollTop = 600, main.scrollTop)") == 600
    page.locator("#classes button").first.click()
    assert page.locator("main").evaluate("main => main.scrollTop") == 0


def test_what_improved_and_worsened(small, visit):
    assert listed(visit(small, "baseline=old&change=improved")) == ["d", "e"]
    assert listed(visit(small, "baseline=old&change=worsened")) == ["=1+1"]


def test_a_korean_page_brings_its_font(small, visit):
    fonts = "document.fonts.ready.then(all => [...all].filter(f => f.status === 'loaded').length)"
    assert visit(small).evaluate(fonts) >= 2  # regular and bold


# Marks


def test_marks_survive_two_tabs_and_can_be_exported_as_text_and_cleared(small, visit):
    page = visit(small, "view=suspects")
    assert listed(page) == ["=1+1", "<img src=x onerror=alert(1)>", "c"]
    with page.context.new_page() as other:
        other.goto(page.url)
        page.locator("[data-mark]").first.check()
        other.locator("[data-mark]").last.check()
        expect(page.locator("[data-mark]").last).to_be_checked()
    page.reload()
    assert [row["marked"] for row in exported(page)] == ["1", "0", "1"]
    page.locator("[data-view=marks]").click()
    assert listed(page) == ["=1+1", "c"]
    first = exported(page)[0]
    assert [first[k] for k in ("id", "truth", "predicted", "score")] == ["'=1+1", "1", "0", "0.02"]
    page.once("dialog", lambda question: question.accept())
    page.locator("#clear-marks").click()
    expect(page.locator(".sample")).to_have_count(0)


def test_a_mark_is_on_its_object_and_is_exported_with_its_box(pets, visit):
    pets()
    page = visit("explorer", "view=suspects&class=dog")  # the likelier suspect is a cat
    page.locator(".card [data-mark]").check()
    page.locator(".card .open").click()
    page.locator("#details tr.right [data-mark]").check()
    columns = ("truth", "predicted", "score", "box_of", "x", "y", "width", "height")
    assert [[row[c] for c in columns] for row in exported(visit("explorer", "view=marks"))] == [
        ["dog", "dog", "0.7", "truth", "300", "150", "10", "10"],
        ["cat", "dog", "0.8", "prediction", "22", "20", "98", "100"],
    ]
