"""A config as one flat mapping, in which each setting says what it affects.

The signature line, the results' id, deviations from a benchmark or a parent config, and the check
that runs are comparable all read this mapping. A new key takes part in them through its tag.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from evalpipe.config.models import Config, Intervals
from evalpipe.config.sources import Source, TextFile
from evalpipe.config.tags import IF_STATED, METHOD, Effect
from evalpipe.model.digests import short_digest
from evalpipe.model.roles import Role

_LOCATION_FIELDS = ("path", "data", "sha256")


@dataclass(frozen=True)
class Setting:
    field: str  # the last part of its key
    value: Any  # as JSON would hold it
    effect: Effect
    is_default: bool
    is_stated: bool
    only_if_stated: bool  # whether a benchmark that leaves it out leaves it open
    source: Role | None = None  # the source that it belongs to
    file: Role | None = None  # the input that it names, such as a list of classes
    is_of_predictions: bool = False  # whether its source is the one that is evaluated

    @property
    def is_location(self) -> bool:
        return self.source is not None and self.field in _LOCATION_FIELDS

    def text(self, digests: Mapping[str, str]) -> str:
        """The value on one line. `digests` are by role, and stand in for the paths of files."""
        if self.file is not None:
            reading = {k: v for k, v in self.value.items() if k not in ("path", "encoding")}
            return short_digest([digests.get(str(self.file)), reading])
        return json.dumps(self.value, ensure_ascii=False, separators=(",", "=")).replace('"', "")


Settings = dict[str, Setting]


def resolve(config: Config) -> Settings:
    """Sources and `intervals` have a key for each of their fields, such as `truth.label_map`."""
    settings: Settings = {}
    for key, setting, value in _fields(config):
        parts: dict[str, tuple[BaseModel, Role | None]] = {}
        if key == "baselines":
            parts = {f"{key}.{name}": (s, Role.of_baseline(name)) for name, s in value.items()}
        elif isinstance(value, Source | Intervals):
            parts = {key: (value, Role(key) if isinstance(value, Source) else None)}
        else:
            settings[key] = replace(
                setting, file=Role(key) if isinstance(value, TextFile) else None
            )
        for prefix, (part, role) in parts.items():
            for name, own, inner in _fields(part):
                settings[f"{prefix}.{name}"] = replace(
                    own,
                    effect=setting.effect if own.effect is METHOD else own.effect,
                    only_if_stated=setting.only_if_stated or own.only_if_stated,
                    source=role,
                    is_of_predictions=role == config.main_role,
                    file=role.class_list if role and isinstance(inner, TextFile) else None,
                )
    return settings


def method_texts(settings: Settings, digests: Mapping[str, str]) -> dict[str, str]:
    """Every setting that can change a metric and is not at its default, on one line each."""
    return {
        key: setting.text(digests)
        for key, setting in settings.items()
        if setting.effect is METHOD and not setting.is_default
    }


def _fields(model: BaseModel) -> Iterator[tuple[str, Setting, Any]]:
    for name, info in type(model).model_fields.items():
        value = getattr(model, name)
        is_data = name == "data" and value is not None  # an array must not be walked or compared
        setting = Setting(
            name,
            "in memory" if is_data else _plain(value),
            next((tag for tag in info.metadata if isinstance(tag, Effect)), METHOD),
            is_default=not is_data and value == info.default,
            is_stated=name in model.model_fields_set,
            only_if_stated=IF_STATED in info.metadata,
        )
        yield name, setting, value


def _plain(value: Any) -> Any:
    if isinstance(value, Source):
        return None  # its fields have keys of their own
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True, exclude_defaults=True, warnings=False)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else to_jsonable_python(value)
