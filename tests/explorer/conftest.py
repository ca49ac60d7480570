"""One browser and one set of explored runs, which all the explorer's tests share."""

import json
import shutil
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import EXAMPLES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
QUICK = ["intervals=false", "decision_rule=point", "diagnostics=true"]


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture(scope="package")
def tab(browser):
    """Opening a tab takes longer than most tests, so they take turns in this one."""
    page, problems = browser.new_context().new_page(), []
    page.set_default_timeout(10_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("requestfailed", lambda r: "ABORTED" in r.failure or problems.append(r.url))
    page.on(
        "request", lambda r: r.url.startswith(("file:", "blob:", "data:")) or problems.append(r.url)
    )
    return page, problems


@pytest.fixture
def visit(tab):
    """Opens an explorer from disk. The page must raise no error and ask no server."""
    page, problems = tab

    def to(folder, state="", size=(1280, 800)):
        page.goto("about:blank")
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(f"{(Path(folder).absolute() / 'index.html').as_uri()}#{state}")
        expect(page.locator("#total")).not_to_be_empty()
        return page

    problems.clear()
    yield to
    page.evaluate("localStorage.clear()")
    assert problems == []


@pytest.fixture(scope="package")
def example(cli, tmp_path_factory):
    """An example, explored: the explorer's folder and the run's results."""

    @cache
    def explored(name):
        folder = tmp_path_factory.mktemp(name)
        flags = [part for setting in QUICK for part in ("--set", setting)]
        cli("run", EXAMPLES / f"{name}.yaml", "--out", folder / "run", "--format", "json", *flags)
        pictures = 60 if name in ("detection", "volumes") else 30
        done = cli(
            "explore", folder / "run", "--out", folder / "explorer", "--thumbnails", pictures
        )
        assert done.status == 0, done.stderr
        return folder / "explorer", json.loads((folder / "run/results.json").read_bytes())

    return explored
