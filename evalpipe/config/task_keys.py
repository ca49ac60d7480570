"""The config keys of all tasks together, for the schema, the docs and error messages."""

from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, create_model
from pydantic.fields import FieldInfo

from evalpipe.config.models import Config
from evalpipe.config.sources import Source
from evalpipe.config.values import Model, as_keyword
from evalpipe.registry import TASKS, settings_class


def models_within(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_within(argument)


def all_fields() -> dict[str, FieldInfo]:
    """Where tasks share a key, the first task's field is used."""
    fields: dict[str, FieldInfo] = {}
    for task in TASKS:
        fields |= {k: f for k, f in settings_class(task).model_fields.items() if k not in fields}
    return {key: fields[key] for key in in_reading_order(list(fields))}


def annotation_of(key: str, task: object) -> Any:
    """The type of a key. Other tasks' settings are imported only if this task lacks it."""
    classes = chain([Config], map(settings_class, sorted(TASKS, key=lambda name: name != task)))
    return next((c.model_fields[key].annotation for c in classes if key in c.model_fields), None)


def keys_of_sources(task: object) -> list[str]:
    """The keys that hold one source each: of this task, or of any if it is not known yet."""
    tasks = [name for name in TASKS if name == as_keyword(task)] or list(TASKS)
    own = (settings_class(name).main_role.key for name in tasks)
    return list(dict.fromkeys(["truth", "predictions", *own, "metadata", "training_set"]))


def in_reading_order(keys: list[str], task: str | None = None) -> list[str]:
    """A task's own keys come after the data and the metrics, and before the statistics."""
    position: dict[str, float] = {key: at for at, key in enumerate(Config.model_fields)}
    position = dict.fromkeys(keys_of_sources(task), position["predictions"] + 0.5) | position
    return sorted(keys, key=lambda key: position.get(key, position["metrics"] + 0.5))


def flat_config() -> type[Model]:
    """One model with every task's keys: for the schema, the manual, and a config with no task."""
    names: Any = Literal[tuple(TASKS)]
    task = Annotated[
        names,
        BeforeValidator(
            as_keyword, json_schema_input_type=names | Literal["multi-class", "multi-label"]
        ),
    ]
    fields: dict[str, Any] = {key: (info.annotation, info) for key, info in all_fields().items()}
    for key, (annotation, info) in fields.items():
        if info.is_required() and tasks_using(Config, key):  # only those tasks require it
            fields[key] = (annotation, FieldInfo.merge_field_infos(info, default=None))
    fields["task"] = (task, FieldInfo(description=Config.model_fields["task"].description))
    model: type[Model] = create_model("Config", __base__=Model, __doc__=Config.__doc__, **fields)
    return model


def tasks_using(model: type[BaseModel], key: str) -> list[str]:
    """The tasks that use a key of the config or of a source; empty when all do."""
    classes = {task: settings_class(task) for task in TASKS}
    if issubclass(model, Source):
        users = [task for task, settings in classes.items() if key in settings.source_keys]
    elif "task" in model.model_fields:
        users = [task for task, settings in classes.items() if key in settings.model_fields]
    else:
        users = []
    return users if len(users) < len(TASKS) else []
