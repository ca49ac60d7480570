"""A task defined in tests/tasks/toy gets everything that the shipped ones get."""

import ast
from pathlib import Path

import pytest

import evalpipe
from evalpipe.model.wording import words
from evalpipe.registry import TASKS
from tests.refusals import assert_refused

CONFIG = {"task": "forecast", "truth": "truth.csv", "predictions": "model.csv"}


@pytest.fixture
def forecasts(monkeypatch, write):
    monkeypatch.setitem(TASKS, "forecast", ("tests.tasks.toy", "Forecast"))
    write("truth.csv", "id,value\na,10\nb,20\nc,30\nd,40\n")
    write("model.csv", "id,value\na,10.5\nb,21.5\nc,28\nd,49\n")
    words.cache_clear()
    yield
    words.cache_clear()


def test_it_reaches_a_report_that_verifies(forecasts, run):
    criteria = [{"metric": "close", "min": 0.7}]
    done = run(CONFIG | {"margin": 2, "criteria": criteria}, formats="html,md")
    assert (done.status, done.value("close")) == (0, 0.75)
    assert "0.7500" in (done.folder / "report.html").read_text(encoding="utf-8")
    assert "|margin:2.0|" in done.results["signature"]
    assert evalpipe.verify(done.folder).ok


@pytest.mark.parametrize(
    ("language", "expected"),
    [("en", ("Sales forecast", "Close enough")), ("ko", ("판매 예측", "근접 비율"))],
)
def test_its_words_live_in_its_folder(forecasts, run, language, expected):
    done = run(CONFIG | {"report": {"language": language}}, formats="html")
    page = (done.folder / "report.html").read_text(encoding="utf-8")
    assert done.results["classes"] == {} and all(text in page for text in expected)


def test_its_format_and_column_role_are_its_own(forecasts, run, write):
    write("sold.book", "id,sold\na,10\nb,20\nc,30\nd,40\n")
    truth = {"path": "sold.book", "format": "ledger", "columns": {"amount": "sold"}}
    assert run(CONFIG | {"truth": truth}).value("close") == 0.25
    assert run(CONFIG | {"task": "binary", "truth": truth}).codes == ["invalid_setting"] * 2


def test_it_takes_batches(forecasts):
    evaluator = evalpipe.Evaluator({"task": "forecast"})
    evaluator.update(truth=[1.0, 2.0], predictions=[1.5, 9.0], ids=["a", "b"])
    assert evaluator.compute().metrics["close"].value == 0.5


def test_its_key_is_refused_elsewhere(forecasts, run):
    done = run(CONFIG | {"task": "binary", "margin": 2})
    assert_refused(done, "unknown_key", "'margin'.*forecast")


def compared_with(source):
    """The constants that code tests a value against. In `"e" in record`, "e" names a field."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.MatchValue):
            operands = [node.value]
        elif isinstance(node, ast.Compare):
            membership = isinstance(node.ops[0], ast.In | ast.NotIn)
            operands = node.comparators if membership else [node.left, *node.comparators]
        else:
            continue
        for operand in operands:
            members = getattr(operand, "elts", [operand])
            yield from (member.value for member in members if isinstance(member, ast.Constant))


def test_no_code_outside_the_tasks_compares_the_name_of_one():
    assert list(compared_with('t == "a"; "b" != t; t in ("c", "d"); "e" in r')) == list("abcd")
    package = Path(evalpipe.__file__).parent
    outside = set(package.rglob("*.py")) - set(package.glob("tasks/**/*.py"))
    found = [
        (file.name, name)
        for file in outside
        for name in compared_with(file.read_text(encoding="utf-8"))
        if name in TASKS
    ]
    assert found == []
