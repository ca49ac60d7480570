"""Field types. YAML scalars arrive as the text that was typed, and each type parses its own."""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

Scalar = str | float | bool


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping | list | tuple) or value is None:
        return value
    return unicodedata.normalize("NFC", str(value)).replace("\xa0", " ").strip()


def as_keyword(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    word = re.sub(r"[-\s]", "_", value.strip().lower())
    return {"multi_class": "multiclass", "multi_label": "multilabel"}.get(word, word)


def as_path(value: Any) -> Any:
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, str) and re.search(r"[\x00-\x1f\x85\xa0\u2028\u2029]", value):
        raise ValueError(
            f"the path reads as {value!r}, because a backslash inside double quotes starts an "
            "escape|Use forward slashes, or single quotes around the path."
        )
    return value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def under(key: str) -> Callable[[Any], Any]:
    """Lets a bare value stand for a mapping with that one key."""
    return lambda value: value if isinstance(value, Mapping | BaseModel) else {key: value}


def _increasing(edges: list[float]) -> list[float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError(
            "the edges are not in increasing order|List them from low to high, such as [40, 65]."
        )
    return edges


Edges = Annotated[list[float], AfterValidator(_increasing)]
Text = Annotated[str, BeforeValidator(as_text, json_schema_input_type=Scalar)]
Label = Annotated[str, Field(min_length=1), BeforeValidator(as_text, json_schema_input_type=Scalar)]
PathText = Annotated[str, Field(min_length=1), BeforeValidator(as_path, json_schema_input_type=str)]
Proportion = Annotated[float, Field(gt=0, le=1)]
Keyword = BeforeValidator(as_keyword)


def doc(description: str, default: Any = None, **rules: Any) -> Any:
    return Field(default, description=description, **rules)
