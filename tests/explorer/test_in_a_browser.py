"""The explorer, opened from disk as a labelling team would open it."""

import csv
import io
import json
import shutil
from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from evalpipe.registry import TASKS
from tests.conftest import EXAMPLES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser):
    context, problems = browser.new_context(), []

    def to(folder, state=""):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("requestfailed", lambda request: problems.append(request.url))
        page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or problems.append(r.url))
        page.goto(f"{(Path(folder).absolute() / 'index.html').as_uri()}#{state}")
        expect(page.locator("#total")).not_to_be_empty()
        return page

    yield to
    context.close()
    assert problems == []


@pytest.fixture(scope="module")
def example(cli, tmp_path_factory):
    """A task's example, explored: its folder and its record."""
    made = {}

    def of(task):
        if task not in made:
            folder = tmp_path_factory.mktemp(task)
            quick = ["--set", "intervals=false", "--set", "decision_rule=point", "--format", "json"]
            quick += ["--set", "diagnostics=true"]
            cli("run", EXAMPLES / f"{task}.yaml", "--out", folder / "run", *quick)
            done = cli("explore", folder / "run", "--out", folder / "explorer")
            assert done.status == 0, done.stderr
            made[task] = folder / "explorer", json.loads((folder / "run/results.json").read_bytes())
        return made[task]

    return of


def count(page, outcome):
    return int(page.locator(f"[data-outcome={outcome}] b").inner_text().replace(",", ""))


def listed(page):
    return page.locator(".sample .open b, td .open").all_inner_texts()


@pytest.mark.parametrize("task", ["multiclass", "detection", "segmentation"])
def test_the_worst_class_leads_to_a_picture_of_its_failure(example, visit, task):
    folder, results = example(task)
    metric = results["method"]["class_metric"]
    worst = min(results["classes"], key=lambda c: results["classes"][c]["metrics"][metric]["value"])
    page = visit(folder)
    first = page.locator("#classes button").first
    assert first.get_attribute("data-class") == worst
    first.click()
    page.locator(".card .open").first.click()
    expect(page.locator("#details tr.wrong", has_text=worst).first).to_be_visible()
    pictures = page.locator("#stage image")
    expect(pictures.first).to_be_visible()
    assert all((folder / p.get_attribute("href")).is_file() for p in pictures.all())
    if task == "detection":
        expect(page.locator("#stage .box.wrong.chosen").first).to_be_attached()
    if task == "segmentation":
        assert page.locator("figcaption").all_inner_texts() == ["Truth", "Prediction", "Difference"]


@pytest.mark.parametrize("task", TASKS)
def test_every_task_opens_with_the_counts_of_its_report(example, visit, task):
    folder, results = example(task)
    page = visit(folder)
    expect(page.locator(".sample").first).to_be_visible()
    for name, entry in list(results["classes"].items())[:4]:
        page.locator(f"[data-class={json.dumps(name)}]").click()
        for rate in {"precision", "recall"} & entry["metrics"].keys():
            shown, value = page.locator(f"#{rate} b").inner_text(), entry["metrics"][rate]["value"]
            assert shown == "n/a" if value is None else abs(float(shown) - value) < 6e-5


@pytest.mark.parametrize("task", ["binary", "multiclass", "detection", "segmentation"])
def test_the_matrix_is_the_reports_and_a_cell_opens_its_samples(example, visit, task):
    folder, results = example(task)
    page, matrix = visit(folder, "view=confusions"), results["diagnostics"]["confusion"]
    names = [*matrix["labels"], "(none)"]
    cells = zip(matrix["truth"], matrix["predicted"], matrix["counts"], strict=True)
    shown = page.evaluate(
        "[...document.querySelectorAll('.matrix button')].map(b => [b.title, b.textContent])"
    )
    assert dict(shown) == {f"{names[t]} → {names[p]}": f"{n:,}" for t, p, n in cells}
    cell = page.locator(".matrix .wrong button").first
    size = int(cell.inner_text().replace(",", ""))
    cell.click()
    assert len(listed(page)) == size if task in ("binary", "multiclass") else listed(page)


def test_under_weights_each_matrix_says_what_it_counts(cli, run, write, visit):
    rows = write("t.csv", "id,label,score,w\n1,1,0.9,5\n2,1,0.2,3\n3,0,0.1,2\n")
    config = {"task": "binary", "truth": rows, "predictions": rows, "weights": "w"}
    done = run(config | {"intervals": False}, formats="html")
    assert done.results["diagnostics"]["confusion"]["counts"] == [1, 1, 1]
    assert "The counts are not weighted" in (done.folder / "report.html").read_text("utf-8")
    cli("explore", done.folder, "--out", "explorer")
    page = visit("explorer", "view=confusions")
    assert sorted(page.locator(".matrix button").all_inner_texts()) == ["2", "3", "5"]
    expect(page.locator("body")).to_contain_text("Cells are sums of weights")


def test_the_slider_and_the_kinds_agree_with_the_report(example, visit):
    folder, results = example("detection")
    page, diagnostics = visit(folder), results["diagnostics"]
    for kind, entry in diagnostics["errors"]["kinds"].items():
        assert page.locator(f"[data-kind={kind}] span").last.inner_text() == f"{entry['count']:,}"
    for row in diagnostics["thresholds"][2::8]:
        page.locator("#score").fill(f"{row['threshold']:g}")
        assert {k: count(page, k) for k in ("tp", "fp", "fn")}.items() <= row["values"].items()


def test_labels_keep_apart_and_keys_step_and_toggle(example, visit):
    page = visit(example("detection")[0], "score=0.05")
    first, second = listed(page)[:2]
    page.locator(".card .open").first.click()
    plates = [plate.bounding_box() for plate in page.locator("#stage .label rect").all()]
    assert len(plates) > 8
    for a, b in combinations(plates, 2):
        sides = (("x", "width"), ("y", "height"))
        assert any(a[k] + a[s] <= b[k] + 0.01 or b[k] + b[s] <= a[k] + 0.01 for k, s in sides)
    for key, name in (("ArrowRight", second), ("ArrowLeft", first)):
        page.keyboard.press(key)
        expect(page.locator("#viewer-id")).to_have_text(name)
    page.keyboard.press("t")
    expect(page.locator("#stage .box.truth")).to_have_count(0)
    expect(page.locator("#stage .box.predicted").first).to_be_attached()
    page.keyboard.press("Escape")
    expect(page.locator("#viewer")).to_be_hidden()


ROWS = """id,label,score,site
=1+1,1,0.02,a
<img src=x onerror=alert(1)>,0,0.9,a
c,0,0.6,b
d,1,0.8,b
e,0,0.1,b
"""


@pytest.fixture
def small(run, cli, write):
    write("rows.csv", ROWS)
    write("old.csv", ROWS.replace("0.02", "0.7").replace("0.8", "0.3").replace("0.1", "0.55"))
    config = {"task": "binary", "truth": "rows.csv", "predictions": "rows.csv", "slices": "site"}
    folder = run(config | {"baselines": {"old": "old.csv"}, "intervals": False}).folder
    assert cli("explore", folder, "--out", "explorer", "--language", "ko").status == 0
    return "explorer"


def test_the_url_holds_the_filter(small, visit):
    page = visit(small)
    page.locator("[name='slice.site']").select_option("b")
    page.locator("[data-outcome=fp]").click()
    assert listed(page) == ["c"]
    assert listed(visit(small, page.url.partition("#")[2])) == ["c"]
    page.go_back()
    expect(page.locator(".sample")).to_have_count(3)
    page.locator("#id").fill("zz")
    expect(page.locator("#content")).to_have_text("조건에 맞는 표본이 없습니다.")


def test_what_the_model_mended_and_broke(small, visit):
    assert listed(visit(small, "baseline=old&change=mended")) == ["d", "e"]
    assert listed(visit(small, "baseline=old&change=broke")) == ["=1+1"]


def test_suspects_are_ranked_marked_and_exported_as_text(small, visit):
    page = visit(small, "view=suspects")
    assert listed(page) == ["=1+1", "<img src=x onerror=alert(1)>", "c"]
    page.locator("[data-mark]").first.check()
    page.reload()

    def exported(button):
        with page.expect_download() as download:
            page.locator(button).click()
        text = Path(download.value.path()).read_text(encoding="utf-8-sig")
        return list(csv.DictReader(io.StringIO(text)))

    [marked] = exported("#export-marks")
    assert [marked[k] for k in ("id", "truth", "predicted", "score")] == ["'=1+1", "1", "0", "0.02"]
    assert [row["marked"] for row in exported("#export-selection")] == ["1", "0", "0"]
    page.set_viewport_size({"width": 390, "height": 720})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
