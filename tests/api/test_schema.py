"""The JSON Schemas of configs and of results.json."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from evalpipe.api.schema import SCHEMA_FILE, schema_text
from evalpipe.model.resources.files import BENCHMARKS, EXAMPLES

LEAST = {"task": "binary", "truth": "t.csv", "predictions": "p.csv"}


def validator(kind):
    return Draft202012Validator(json.loads(schema_text(kind)))


def keys_in(node):
    if isinstance(node, dict):
        yield from node.get("properties", {}).items()
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from keys_in(child)


@pytest.mark.parametrize("kind", ["config", "results"])
def test_the_schema_is_valid_and_describes_every_key(cli, kind):
    schema = json.loads(cli("schema", kind).stdout)
    Draft202012Validator.check_schema(schema)
    keys = list(keys_in(schema))
    assert len(keys) > 50
    assert [name for name, key in keys if not key.get("description")] == []


def test_the_shipped_schema_is_current():
    shipped = (EXAMPLES.parent / SCHEMA_FILE).read_text(encoding="utf-8")
    assert shipped == schema_text("config"), f"run: evalpipe schema > configs/{SCHEMA_FILE}"


@pytest.mark.parametrize(
    "path", sorted([*EXAMPLES.glob("*.yaml"), *BENCHMARKS.glob("*.yaml")]), ids=lambda p: p.stem
)
def test_shipped_configs_point_to_the_schema_and_fit_it(path):
    text = path.read_text(encoding="utf-8")
    assert text.startswith(f"# yaml-language-server: $schema=../{SCHEMA_FILE}\n")
    validator("config").validate(json.loads(json.dumps(yaml.safe_load(text))))


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yaml")), ids=lambda p: p.stem)
def test_the_examples_results_fit_the_schema(example_run, path):
    validator("results").validate(example_run(path).results)


@pytest.mark.parametrize(
    "change",
    [{"treshold": 0.5}, {"task": "translation"}, {"truth": {"path": "t", "fromat": "csv"}}],
)
def test_the_schema_refuses_mistakes(change):
    assert validator("config").is_valid(LEAST)
    assert not validator("config").is_valid(LEAST | change)


def test_only_a_config_that_extends_another_may_omit_the_task():
    assert not validator("config").is_valid({"truth": "t", "predictions": "p"})
    assert validator("config").is_valid({"extends": "cifar10", "truth": "t", "predictions": "p"})
