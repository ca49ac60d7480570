"""Follows the manual's pages as a reader would, and holds its tables to the code.

A block is saved as a file when the text before it ends in "`name`:". Otherwise `sh` and `python`
blocks are run, and a `text` block lists lines that the last command printed.
`python -m tests.test_docs` rewrites the key tables of docs/config.md.
"""

import json
import re
import shlex
import tomllib
from pathlib import Path
from typing import get_args

import pytest
import typer
import yaml

import evalpipe
from evalpipe.cli.app import app
from evalpipe.config.loading import shipped_benchmarks
from evalpipe.config.sources import OneOf
from evalpipe.config.suite import SuiteKeys
from evalpipe.config.task_keys import flat_config, models_within, tasks_using
from evalpipe.model import limits
from evalpipe.registry import TASKS
from tests.runs.folder.forging import PASSPHRASE, make_key

DOCS = Path(__file__).resolve().parent.parent / "docs"
README = DOCS.parent / "README.md"
MANUAL = [README, DOCS.parent / "configs/examples/README.md", *sorted(DOCS.rglob("*.md"))]
FORMAT_PAGES = sorted(f"formats/{path.stem}" for path in DOCS.glob("formats/*.md"))
BLOCK = re.compile(r"(?:`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
HEADINGS = {
    "Config": "Top level",
    "SuiteKeys": "A suite",
    "FoldColumn": "folds, from a column",
    "Source": "A source",
    "ClassFile": "classes, from a file",
    "TextFile": "image_list, blacklist and colors, from a file",
    "BenchmarkInfo": "benchmark",
    "OperatingTarget": "An entry of operating_points",
    "IouRange": "iou, as a range",
    "PlanInfo": "plan",
    "Intervals": "intervals",
    "Slice": "An entry of slices",
    "Criterion": "An entry of criteria",
    "Excluded": "An entry of exclude",
    "Aggregate": "aggregate",
    "Declared": "declared",
    "Report": "report",
}


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def models_under(model, found):
    found[model.__name__] = model
    for field in model.model_fields.values():
        for inner in models_within(field.annotation):
            models_under(inner, found)
    return found


def choices(annotation):
    if isinstance(annotation, str):
        return [annotation]
    if isinstance(annotation, OneOf):
        return annotation.choices()
    is_model = isinstance(annotation, type)
    return [] if is_model else [word for part in get_args(annotation) for word in choices(part)]


def key_row(model, name, field):
    text = field.description
    if words := dict.fromkeys(choices(field.annotation)):
        text += f" {'Roles' if name == 'columns' else 'Values'}: `{'`, `'.join(words)}`."
    if field.is_required():
        text += " Required."
    elif isinstance(field.default, str | int | float | list) and field.default != []:
        text += f" Default: `{json.dumps(field.default).replace(chr(34), '')}`."
    if tasks := tasks_using(model, name):
        others = [task for task in TASKS if task not in tasks]
        text += (
            f" Not for {', '.join(others)}."
            if len(others) < 3
            else f" Only for {', '.join(tasks)}."
        )
    cell = text.replace("|", "\\|")  # a bare bar would end the cell
    return f"| `{field.alias or name}` | {cell} |\n"


def config_page():
    models = models_under(SuiteKeys, models_under(flat_config(), {}))
    assert set(models) == set(HEADINGS)
    tables = [
        f"\n### {heading}\n\n| Key | Meaning |\n|---|---|\n"
        + "".join(key_row(models[name], *item) for item in models[name].model_fields.items())
        for name, heading in HEADINGS.items()
    ]
    return page("config").partition("\n### ")[0] + "".join(tables)


def install(project, monkeypatch):
    """What pip would leave of a package's entry points."""
    folder = Path(f"{project['name'].replace('-', '_')}-{project['version']}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    lines = [
        line
        for group, points in project["entry-points"].items()
        for line in (f"[{group}]", *(f"{name} = {target}" for name, target in points.items()))
    ]
    (folder / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(Path.cwd())


@pytest.fixture
def follow(cli, write, monkeypatch, cached_pdfs):
    def command(line):
        words = [
            found
            for word in shlex.split(line, comments=True)[1:]
            for found in (sorted(Path().glob(word)) if "*" in word else [word])
        ]
        done, stated = cli(*words), re.search(r"# exit status (\d)", line)
        assert done.status == (int(stated[1]) if stated else 0), f"{line}\n{done.stderr}"
        return done.stdout

    def through(name):
        printed, names = "", {}
        for file, language, body in BLOCK.findall(page(name)):
            if file:
                write(file, body)
                if file == "pyproject.toml":
                    install(tomllib.loads(body)["project"], monkeypatch)
            elif language == "sh":
                for line in re.findall(r"^evalpipe .*", body, re.MULTILINE):
                    printed = command(line)
            elif language == "python":
                exec(body, names)
            elif language == "text":
                assert [line for line in body.splitlines() if line not in printed] == []
            else:  # a CI recipe, whose command has been run above
                assert yaml.safe_load(body)
                assert f"```sh\n{re.search('evalpipe run .*', body)[0]}\n" in page(name)

    return through


@pytest.mark.parametrize("name", ["tutorial", "quickstart-ko", "config", "benchmarks", "python"])
def test_the_page_works_as_written(follow, name):
    follow(name)
    assert list(Path().rglob("results.json"))


@pytest.mark.parametrize(
    "name", ["regression", "measurements", "detection", "classes", "thresholds"]
)
def test_the_pages_of_tasks_work_as_written(follow, name):
    follow(name)
    assert list(Path().rglob("report.html"))


def test_the_lab_procedure_works_as_written(follow, monkeypatch):
    monkeypatch.setenv("EVALPIPE_SIGN_PASSPHRASE", PASSPHRASE)
    make_key(Path("lab.p12"), "the lab")
    follow("lab")
    assert json.loads(Path("reports/second/manifest.json").read_text())["amendment"]["changes"]


def test_the_clinical_validation_works_as_written(follow):
    follow("clinical")
    assert Path("screening/report.pdf").is_file()
    assert {"gaps.csv", "decision_curve.csv"} < {f.name for f in Path("screening/tables").iterdir()}


def test_the_ci_recipe_writes_the_files_that_it_names(follow):
    follow("ci")
    named = set(re.findall(r"evaluation/\w+\.\w+", page("ci")))
    assert len(named) == 2
    assert all(Path(name).is_file() for name in named)


@pytest.mark.parametrize("name", [name for name in FORMAT_PAGES if "```yaml" in page(name)])
def test_every_format_on_the_page_gives_a_perfect_score(follow, name):
    follow(name)
    configs = sorted(Path().glob("*.yaml"))
    assert len(configs) == page(name).count("```yaml")
    for config in configs:
        results = evalpipe.evaluate(evalpipe.load_config(config) | {"intervals": False})
        [main] = {"accuracy", "subset_accuracy", "map", "miou"} & set(results.metrics)
        assert results.metrics[main].value == pytest.approx(1), config
        assert all(c.metrics[main].difference == 0 for c in results.comparisons.values())


def test_the_config_reference_matches_the_models():
    assert page("config") == config_page(), "run: python -m tests.test_docs"


def test_the_command_table_matches_the_command_line():
    table = page("config").partition("## Keys")[0]
    rows = re.findall(r"^\| `(\w+)[^`]*` \|[^|]+\|([^|]*)\|$", table, re.MULTILINE)
    commands = typer.main.get_command(app).commands
    assert {name: set(re.findall(r"--[\w-]+", flags)) for name, flags in rows} == {
        name: {f for o in command.params for f in (*o.opts, *o.secondary_opts) if f[:2] == "--"}
        for name, command in commands.items()
    }


def test_every_limit_is_stated():
    stated = re.findall(r"^\| `([A-Z_]+)` \| ([\d,]+) \|", page("formats"), re.MULTILINE)
    assert dict(stated) == {k: f"{v:,}" for k, v in vars(limits).items() if k.isupper()}


def test_every_benchmark_is_listed():
    rows = re.findall(
        r"^\| `([\w-]+)` \| (\w+) \| ([\d,]+|any) \|", page("benchmarks"), re.MULTILINE
    )
    trees = {name: yaml.safe_load(path.read_bytes()) for name, path in shipped_benchmarks().items()}
    sizes = {name: tree["benchmark"].get("samples") for name, tree in trees.items()}
    assert set(rows) == {(n, trees[n]["task"], f"{k:,}" if k else "any") for n, k in sizes.items()}


def test_every_public_name_is_documented():
    assert [name for name in evalpipe.__all__ if f"`{name}`" not in page("python")] == []


def prose(path):
    return BLOCK.sub("", path.read_text(encoding="utf-8"))


def links(path):
    """Each link within the project, as the file and the heading that it names."""
    targets = re.findall(r'(?:\]\(|href="|src=")([^)"]+)', prose(path))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((path.parent / file).resolve() if file else path, anchor) for file, _, anchor in parts]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    pages = [*MANUAL, DOCS.parent / "CHANGELOG.md"]
    found = [(path.name, *link) for path in pages for link in links(path)]
    assert any(anchor for _, _, anchor in found)
    assert [(name, file) for name, file, _ in found if not file.exists()] == []
    assert [(name, to) for name, file, to in found if to and to not in anchors(file)] == []


def test_the_readme_leads_to_every_page():
    assert set(MANUAL) - {file for file, _ in links(README)} == {README}


def test_every_task_is_named_where_a_newcomer_looks():
    options = typer.main.get_command(app).commands["init"].params
    [listed] = [option.help for option in options if "--task" in option.opts]
    assert set(re.findall(r"\w+", listed)) - {"or"} == set(TASKS)
    assert [task for task in TASKS if f"`{task}`" not in prose(README)] == []
    examples = prose(DOCS.parent / "configs/examples/README.md")
    assert [task for task in TASKS if f"`{task}.yaml`" not in examples] == []


if __name__ == "__main__":
    (DOCS / "config.md").write_text(config_page(), encoding="utf-8")
