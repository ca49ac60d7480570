"""Fixtures that every test may use."""

import gc
import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
import yaml
from hypothesis import settings
from typer import testing

from evalpipe.api import init, schema
from evalpipe.cli.app import app
from evalpipe.model.errors import Problem
from evalpipe.registry import TASKS
from evalpipe.report import pdf, printer
from evalpipe.runs.verify import page_checks

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "configs" / "examples"
REFERENCE_DATA = Path(os.environ.get("EVALPIPE_REFERENCE_DATA", ROOT.parent / "shared" / "data"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    may_skip = "reference_data" in item.fixturenames and not REFERENCE_DATA.is_dir()
    if report.skipped and os.environ.get("EVALPIPE_FORBID_SKIPS") and not may_skip:
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


def pytest_collection_finish(session):
    # As the command does. Every full collection would otherwise walk all the imported libraries.
    gc.freeze()
    gc.set_threshold(100_000)
    on_reference_data = [item for item in session.items if "reference_data" in item.fixturenames]
    if os.environ.get("EVALPIPE_REQUIRE_REFERENCE_DATA") and not on_reference_data:
        raise pytest.UsageError("the reference data is present, but no test uses it")


def pytest_runtest_logfinish():
    # A suite collects garbage after each run, and would walk the libraries and caches loaded since.
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def reference_data():
    """Public cases with reference values. Their licences keep them out of this repository."""
    if not REFERENCE_DATA.is_dir():
        if os.environ.get("EVALPIPE_REQUIRE_REFERENCE_DATA"):
            pytest.fail(f"the reference data is required, but {REFERENCE_DATA} is missing")
        pytest.skip("the reference data is not here; see EVALPIPE_REFERENCE_DATA")
    return REFERENCE_DATA


@pytest.fixture(scope="session", autouse=True)
def _init_builds_its_schema_once():
    """It depends only on the registered tasks, and takes a fifth of a small `init`."""
    built = cache(lambda kind, tasks: schema.schema_text(kind))
    with mock.patch.object(init, "schema_text", lambda kind: built(kind, tuple(TASKS))):
        yield


@dataclass
class Done:
    status: int
    stdout: str
    stderr: str
    folder: Path | None = None
    problems: tuple = ()  # of the input errors that the command printed

    @property
    def codes(self):
        return [problem.code for problem in self.problems]

    @property
    def results(self):
        assert self.folder and self.folder.is_dir(), self.stderr
        return json.loads((self.folder / "results.json").read_text(encoding="utf-8"))

    @property
    def findings(self):
        return {finding["code"]: finding for finding in self.results["findings"]}

    def value(self, metric):
        return self.results["metrics"][metric]["value"]


@pytest.fixture(scope="session")
def cli():
    """Runs the command line in this process: `cli("check", "a.yaml")`."""
    as_text = Problem.__str__

    def invoke(*arguments, **options):
        shown = {}

        def show(problem):
            return shown.setdefault(problem, as_text(problem))

        with mock.patch.object(Problem, "__str__", show):
            result = testing.CliRunner().invoke(
                app, [str(a) for a in arguments], catch_exceptions=False, **options
            )
        return Done(result.exit_code, result.stdout, result.stderr, problems=tuple(shown))

    # Typer would build the command again for each call, which is a tenth of a small run.
    with mock.patch.object(testing, "_get_command", cache(testing._get_command)):
        yield invoke


@pytest.fixture(scope="session")
def example_run(cli, tmp_path_factory):
    """An example's JSON run with 20 resamples. Tests share it, so they must not change it."""

    @cache
    def of(config):
        folder = tmp_path_factory.mktemp("example") / config.stem
        flags = "--format", "json", "--set", "intervals.resamples=20"
        done = cli("run", config, "--out", folder, *flags)
        done.folder = folder
        return done

    return of


_pdf_pages = cache(page_checks.pdf_pages)


@cache
def _to_pdf(drafts, attachments, issued):
    return pdf.to_pdf(drafts, dict(attachments), issued)


@pytest.fixture
def cached_pdfs(monkeypatch):
    """Equal pages are laid out and read once. Not for tests of whether a layout is reproducible."""

    def to_pdf(drafts, attachments, issued):
        data, warnings = _to_pdf(tuple(drafts), tuple(attachments.items()), issued)
        return data, list(warnings)

    monkeypatch.setattr(printer, "to_pdf", to_pdf)
    monkeypatch.setattr(page_checks, "pdf_pages", _pdf_pages)


@pytest.fixture
def run(cli, tmp_path):
    """`evalpipe run` on a config given as a dict, YAML text or a path. JSON only by default."""
    count = 0

    def invoke(config, *flags, formats="json"):
        nonlocal count
        count += 1
        path, folder = config, tmp_path / f"run{count}"
        if not isinstance(config, Path):
            if not isinstance(config, str):
                config = yaml.safe_dump(
                    json.loads(json.dumps(config, default=str)), sort_keys=False
                )
            path = tmp_path / "config.yaml"
            path.write_text(config, encoding="utf-8")
        done = cli("run", path, "--out", folder, "--format", formats, *flags)
        done.folder = folder
        return done

    return invoke


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or JSON data to a file in the scratch folder, and gives its path."""

    def to_file(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return to_file
