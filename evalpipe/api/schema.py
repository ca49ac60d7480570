"""`schema`: JSON Schema for configs and for results.json."""

import json
from typing import Any

import msgspec

from evalpipe.config.task_keys import flat_config
from evalpipe.model.results import Results

SCHEMA_FILE = "evalpipe.schema.json"
SCHEMA_LINE = f"# yaml-language-server: $schema={SCHEMA_FILE}"


def schema_text(kind: str) -> str:
    schema = _config_schema() if kind == "config" else msgspec.json.schema(Results)
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(head | schema, indent=1, ensure_ascii=False) + "\n"


def _config_schema() -> dict[str, Any]:
    schema = flat_config().model_json_schema()
    # A file that extends another, or is itself a benchmark, may leave any key to the other file.
    whole = {"required": schema.pop("required")}
    return schema | {"anyOf": [whole, {"required": ["extends"]}, {"required": ["benchmark"]}]}
