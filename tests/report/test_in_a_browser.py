import contextlib
import io
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 664}
A4_TEXT = {"width": 680, "height": 1000}  # within margins of 15 mm
CLASSES = 60


@pytest.fixture(scope="module")
def pages(cli, example, tmp_path_factory):
    """Class k has k + 2 samples and one mistake; class "없음" is never in the truth."""
    folder = tmp_path_factory.mktemp("pages")
    pairs = [(k, i) for k in range(CLASSES) for i in range(k + 2)]
    names = ("best", "a_run_with_a_name_that_goes_on_for_rather_too_long", "twin")
    with contextlib.chdir(folder):
        for name, wrong in zip(names, (1, 2, 1), strict=True):
            rows = "".join(f"{'없음' if i < wrong else f'c{k}'}\n" for k, i in pairs)
            (folder / f"{name}.csv").write_text("predicted\n" + rows, encoding="utf-8")
            (folder / f"{name}.yaml").write_text(
                f"task: multiclass\ntruth: truth.csv\npredictions: {name}.csv\n"
                "intervals: {resamples: 20}\ncriteria: [{metric: accuracy, min: 0.5}, "
                "{metric: accuracy, max: 0.99}, {metric: accuracy, min: 0.1}]\n"
            )
        (folder / "truth.csv").write_text("label\n" + "".join(f"c{k}\n" for k, _ in pairs))
        cli(
            "run",
            *(f"{name}.yaml" for name in names),
            "gone.yaml",
            "--format",
            "html",
            "--out",
            "all",
        )
        runs = [next((folder / "all" / name).iterdir()) for name in names]
        cli("compare", *runs, "--out", "board")
    return {
        "classes": runs[0] / "report.html",
        "index": folder / "all/index.html",
        "leaderboard": folder / "board/leaderboard.html",
        "detection": example("detection").folder / "report.html",
        "korean": example("lab/short-ko").folder / "report.html",
    }


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    """Opening a tab takes longer than most tests, so they take turns in this one."""
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    return page, requests, errors


@pytest.fixture
def visit(tab, pages):
    """Opens a page, and afterwards checks that it fetched nothing and raised no error."""
    page, requests, errors = tab
    page.goto("about:blank")
    page.emulate_media(media="null", color_scheme="light")
    requests.clear()
    errors.clear()

    def go(name, size=DESKTOP, **media):
        page.set_viewport_size(size)
        page.emulate_media(**media)
        page.goto(pages[name].as_uri())
        page.evaluate("document.fonts.ready")
        return page

    yield go
    assert {url for url in requests if not url.startswith("data:")} <= {
        p.as_uri() for p in pages.values()
    }
    assert errors == []


def is_in_view(page, locator):
    box, size = locator.bounding_box(), page.viewport_size
    across = box["x"] >= 0 and box["x"] + box["width"] <= size["width"]
    return across and box["y"] >= 0 and box["y"] + box["height"] <= size["height"]


def printed(page):
    return [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]


EVERY_PAGE = ["classes", "index", "leaderboard", "detection", "korean"]


@pytest.mark.parametrize("name", EVERY_PAGE)
def test_no_page_scrolls_sideways_on_a_phone_and_what_is_cut_says_so(visit, name):
    page = visit(name, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate("[...document.fonts].some(font => font.status === 'loaded')")
    cut = page.evaluate(
        "[...document.querySelectorAll('.scroll')]"
        ".filter(box => box.scrollWidth > box.clientWidth + 1).length"
    )
    assert page.locator(".sideways:visible").count() == cut


@pytest.mark.parametrize("name", EVERY_PAGE)
def test_every_column_lies_within_the_printed_page(visit, name):
    page = visit(name, A4_TEXT, media="print")
    edges = page.evaluate(
        "[...document.querySelectorAll('th, td, svg')]"
        ".map(part => part.getBoundingClientRect().right)"
    )
    assert 600 < max(edges) <= 681


def test_the_last_columns_and_the_legend_reach_the_paper(visit):
    page = visit("detection")
    last = page.locator("#per_class ~ .table").first.locator("td:last-child").all_inner_texts()
    paper = "".join(printed(page))
    assert len(last) == 10 and all(value in paper for value in last)
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).printColorAdjust") == "exact"
    paper = " ".join("".join(printed(visit("leaderboard", media="null"))).split())
    assert "p (Holm)" in paper and "< 0.0001" in paper


def test_tables_sort_and_filter_and_say_so_on_paper(visit):
    page = visit("classes")
    table, criteria = page.locator("#per_class ~ .table").first, page.locator(".criteria").first

    def classes():
        return table.locator("tbody tr:visible td:first-child").all_inner_texts()

    rising = [f"c{k}" for k in range(CLASSES)]
    recall = table.get_by_role("button", name="Recall")
    assert "⇅" in recall.evaluate("button => getComputedStyle(button, '::after').content")
    recall.click()
    assert classes() == [*rising, "없음"]
    recall.press("Enter")
    assert classes() == [*reversed(rising), "없음"]
    with_rows = [
        sheet
        for sheet in printed(page)
        if len(re.findall(r"^c\d+ \d+ [01]\.\d{4}", sheet, re.M)) > 3
    ]
    assert len(with_rows) > 1 and all("Specificity" in sheet for sheet in with_rows)
    criteria.get_by_role("button", name="Limit").click()
    assert criteria.locator("td:nth-child(2)").all_inner_texts() == ["≥ 0.1", "≥ 0.5", "≤ 0.99"]

    table.get_by_role("searchbox").fill("C59")
    assert classes() == ["c59"]
    assert "Showing 1 of 61 rows, which contain 'C59'." in " ".join(" ".join(printed(page)).split())
    table.get_by_role("searchbox").fill("zebra")
    assert table.get_by_role("status").inner_text() == "No row contains 'zebra'."


@pytest.mark.parametrize("name", ["classes", "detection", "korean"])
@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_first_screen_has_the_verdict_the_amount_of_data_and_the_headline(visit, name, size):
    page = visit(name, size)
    assert re.search(r"1,890 samples|60 images|표본 228개", page.locator(".subtitle").inner_text())
    values = page.locator(".headline td:nth-child(2)").all()[:4]
    assert len(values) == 4
    for part in (page.locator(".subtitle"), page.locator(".verdict"), *values):
        assert is_in_view(page, part)


def test_a_metric_leads_to_its_definition_and_the_weakest_class_to_its_errors(visit):
    page = visit("detection", PHONE)
    link = page.locator(".headline").get_by_role("link", name="Recall")
    assert "objects that are found" in link.get_attribute("title")
    link.click()
    assert is_in_view(page, page.locator("#metric-recall"))
    page.go_back()
    page.get_by_role("link", name="See the errors").click()
    assert is_in_view(page, page.locator("#weakest"))


CUT_NUMBERS = """box => {
  const edge = box.getBoundingClientRect().right;
  return [...box.querySelectorAll('td.num')].filter((cell) => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    const { left, right } = range.getBoundingClientRect();
    const start = cell.parentElement.cells[0].getBoundingClientRect().right;
    const isCut = (left < start && start < right) || (left < edge && edge < right);
    return isCut && getComputedStyle(cell).color !== 'rgba(0, 0, 0, 0)';
  }).length === 0;
}"""


def test_on_a_phone_no_part_of_a_number_is_shown_as_if_it_were_whole(visit):
    page = visit("detection", PHONE)
    box = page.locator("#per_class ~ .table .scroll").first
    for offset in range(0, 200, 25):
        box.evaluate("(box, offset) => box.scrollLeft = offset", offset)
        page.wait_for_function(CUT_NUMBERS, arg=box.element_handle(), timeout=5000)
        assert box.locator("tbody tr").first.locator("td.num:not(.clipped)").count() > 0


def test_on_a_phone_the_first_column_stays_in_view(visit):
    page = visit("detection", PHONE)
    page.get_by_role("button", name="Contents").click()
    page.get_by_role("link", name="1.3 By class").click()
    assert is_in_view(page, page.locator("#per_class ~ figure .narrow svg").first)
    table = page.locator("#per_class ~ .table").first
    table.locator(".scroll").evaluate("box => box.scrollLeft = 1000")
    for cell in ("td:first-child", "td:last-child"):
        assert is_in_view(page, table.locator(cell).first)
    page = visit("index", PHONE)
    assert is_in_view(page, page.locator(".runs a").first)


def test_contents_stay_in_reach_and_the_theme_follows_the_system(visit):
    page = visit("detection", color_scheme="dark")
    page.locator("#provenance").scroll_into_view_if_needed()
    assert is_in_view(page, page.get_by_role("link", name="1 Results"))
    style = page.evaluate(
        "(s => [s.backgroundColor, s.color])(getComputedStyle(document.querySelector('main')))"
    )
    ground, ink = (max(map(int, re.findall(r"\d+", colour))) for colour in style)
    assert ground < 50 and ink > 200


def test_the_leaderboard_leads_with_its_answer(visit):
    page = visit("leaderboard")
    answer = page.locator(".verdict").inner_text()
    assert "best shares the lead" in answer
    assert re.search("significantly worse .*: a_run_with", answer)
    assert "is not significantly worse: twin." in answer
    for part in (page.locator("figure .wide svg"), page.get_by_role("button", name="p (Holm)")):
        assert is_in_view(page, part)
