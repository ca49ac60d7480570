"""`schema`: JSON Schema for configs and for results.json."""

import json
from typing import Any

import msgspec

from evalpipe.config.suite import SuiteKeys
from evalpipe.config.task_keys import flat_config
from evalpipe.model.results import Results
from evalpipe.model.results.suite import SuiteResults
from evalpipe.registry import TASKS, settings_class

SCHEMA_FILE = "evalpipe.schema.json"
SCHEMA_LINE = f"# yaml-language-server: $schema={SCHEMA_FILE}"


def schema_text(kind: str) -> str:
    record = SuiteResults if kind == "suite" else Results
    schema = _config_schema() if kind == "config" else msgspec.json.schema(record)
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(head | schema, indent=1, ensure_ascii=False) + "\n"


def _config_schema() -> dict[str, Any]:
    schema = flat_config().model_json_schema()
    # A file that extends another, or is itself a benchmark, may leave any key to the other file.
    del schema["required"]
    required = dict.fromkeys(
        tuple(key for key, info in settings_class(task).model_fields.items() if info.is_required())
        for task in TASKS
    )
    whole, suite = [{"required": list(keys)} for keys in required], SuiteKeys.model_json_schema()
    for part in ("properties", "$defs"):
        schema[part] |= suite[part]
    others = [{"required": [key]} for key in ("extends", "benchmark", "items")]
    return schema | {"anyOf": [*whole, *others]}
