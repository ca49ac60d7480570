import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def test_tables_sort_and_filter_offline_and_fit_a_phone(run, write):
    # Class k has k + 2 samples and one mistake; class "없음" is never in the truth.
    rows = [f"c{k},{'없음' if i == 0 else f'c{k}'}\n" for k in range(11) for i in range(k + 2)]
    write("rows.csv", "label,predicted\n" + "".join(rows))
    config = {"task": "multiclass", "truth": "rows.csv", "predictions": "rows.csv"}
    report = run(config | {"intervals": {"resamples": 20}}, formats="html").folder / "report.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(report.as_uri())
        table = page.locator("#per_class ~ .table").first

        def classes():
            return table.locator("tbody tr:visible td:first-child").all_inner_texts()

        rising = [f"c{k}" for k in range(11)]
        table.get_by_role("button", name="Recall").click()
        assert classes() == [*rising, "없음"]
        table.get_by_role("button", name="Recall").click()
        assert classes() == [*reversed(rising), "없음"]
        table.get_by_role("searchbox").fill("C1")
        assert classes() == ["c10", "c1"]

        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("[...document.fonts].some(font => font.status === 'loaded')")
        assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
        assert errors == []
        browser.close()
