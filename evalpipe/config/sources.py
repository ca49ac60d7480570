"""Config models that say where data is and how to read it."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator
from pydantic.json_schema import SkipJsonSchema

from evalpipe.config.tags import INPUT
from evalpipe.config.values import Edges, Keyword, Label, Model, PathText, Scalar, Text, doc, under
from evalpipe.registry import TASKS, settings_class

FORMATS = (
    "csv", "tsv", "parquet", "jsonl", "json", "xlsx", "npy", "coco", "voc", "voc_results",
    "yolo", "text", "cvat", "labelme", "openimages", "masks", "labelstudio", "kitti",
    "ultralytics", "image_folder", "dota", "nifti",
)  # fmt: skip
ScoreType = Literal["probability", "logit", "log_probability", "raw"]
BoxFormat = Literal["xywh", "xyxy", "cxcywh"]
COLUMN_ROLES = (
    "id", "label", "score", "scores", "image", "box", "x1", "y1", "x2", "y2", "x", "y", "w", "h",
    "cx", "cy", "area", "crowd", "difficult", "image_width", "image_height", "confidence",
    "x3", "y3", "x4", "y4", "angle",
)  # fmt: skip


@dataclass(frozen=True)
class OneOf:
    """Lists the choices in the schema. A task may add its own, so validation.py checks them."""

    shared: tuple[str, ...]
    task_attribute: str

    def choices(self) -> list[str]:
        own = (getattr(settings_class(task), self.task_attribute) for task in TASKS)
        return [*self.shared, *sorted(frozenset().union(*own))]

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, object]:
        return {"enum": self.choices(), "type": "string"}


Format = Annotated[str, Keyword, OneOf(FORMATS, "source_formats")]
ColumnRole = Annotated[str, Keyword, OneOf(COLUMN_ROLES, "column_roles")]


def _known_encoding(name: str) -> str:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, ValueError):
        raise ValueError(
            f"'{name}' is not a text encoding|Use a name such as utf-8, cp949 or utf-16."
        ) from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]
Digest = Annotated[str, BeforeValidator(lambda text: str(text).strip().lower())]
_ENCODING = "The text encoding, such as cp949. Default: UTF-8, with or without a byte-order mark."


class TextFile(Model):
    """A small text file."""

    path: PathText = doc("The file.", ...)
    encoding: Encoding | None = doc(_ENCODING)


class ClassFile(TextFile):
    """A file of classes: one name per line, YAML, JSON, or a table if `name` is set."""

    name: Text | None = doc("The table's column of class names.")
    value: Text | None = doc("The table's column of class values. Default: the row number, from 0.")
    alias: Text | None = doc("The table's column of alternative names, such as WordNet ids.")


def _file_or_inline(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "<list>"
    return "<mapping>" if isinstance(value, Mapping) and "path" not in value else "<file>"


def _checked_rgb(rgb: list[int]) -> list[int]:
    if len(rgb) != 3 or not all(0 <= part <= 255 for part in rgb):
        raise ValueError(f"{rgb} is not a colour|Write [red, green, blue], each from 0 to 255.")
    return rgb


_MAPPING_OR_FILE = Discriminator(
    lambda value: "<mapping>" if _file_or_inline(value) == "<mapping>" else "<file>"
)
Classes = Annotated[
    Annotated[list[Label], Tag("<list>")]
    | Annotated[dict[Label, Label], Tag("<mapping>")]
    | Annotated[ClassFile, Tag("<file>")],
    Discriminator(_file_or_inline),
    BeforeValidator(
        lambda value: value,
        json_schema_input_type=list[Scalar] | str | ClassFile | dict[str, Scalar],
    ),
]
Rgb = Annotated[list[int], AfterValidator(_checked_rgb)]
Colors = Annotated[
    Annotated[dict[Label, Rgb], Tag("<mapping>")] | Annotated[TextFile, Tag("<file>")],
    _MAPPING_OR_FILE,
    BeforeValidator(lambda v: v, json_schema_input_type=str | TextFile | dict[str, list[int]]),
]
ClassThresholds = Annotated[
    Annotated[dict[Label, float], Tag("<mapping>")] | Annotated[TextFile, Tag("<file>")],
    _MAPPING_OR_FILE,
    BeforeValidator(lambda v: v, json_schema_input_type=str | TextFile | dict[str, float]),
]
Paths = Annotated[
    Annotated[PathText, Tag("<one>")]
    | Annotated[list[PathText], Field(min_length=1), Tag("<list>")],
    Discriminator(lambda value: "<list>" if isinstance(value, list | tuple) else "<one>"),
]
TextFileField = Annotated[
    TextFile, BeforeValidator(under("path"), json_schema_input_type=str | TextFile)
]


def _checked_kpt_shape(shape: list[int]) -> list[int]:
    if len(shape) != 2 or not 0 < shape[0] < 10**6 or shape[1] not in (2, 3):
        raise ValueError(
            f"{shape} is not a valid keypoint shape|Write [keypoints, 2 or 3], such as [17, 3]."
        )
    return shape


class Source(Model):
    """Truth, predictions, a baseline or metadata."""

    path: Annotated[Paths | None, INPUT] = doc(
        "A file, folder, glob pattern or URL, or a list of them to read as one."
    )
    data: Annotated[SkipJsonSchema[Any], INPUT] = doc(
        "From Python: a data frame, an array, a tensor, a list or a dict."
    )
    format: Annotated[Format | None, INPUT] = doc(
        "The file format. Default: detected from the path."
    )
    records: Text | None = doc(
        "A JSONPath to the records in a JSON file, such as $.objects[*]. `columns` then takes "
        "keys, "
        "dotted paths, JSONPaths, $file and $key."
    )
    columns: dict[ColumnRole, Text] = doc(
        "Which column has which role, by header or by position from 0, such as {id: file, label: "
        "2}.",
        {},
    )
    encoding: Annotated[Encoding | None, INPUT] = doc(_ENCODING)
    sheet: Text | None = doc("The sheet to read, if the workbook has several.")
    header: bool | None = doc(
        "Whether a CSV file or a sheet has a header. Default: true, unless its first row looks "
        "like "
        "the data below it."
    )
    skip_rows: list[Annotated[int, Field(ge=1, le=10**12)]] = doc(
        "Rows to leave out because they are not samples, numbered from 1 as in a spreadsheet.", []
    )
    box_format: Annotated[BoxFormat, Keyword] | None = doc("The meaning of a box's four numbers.")
    normalized: bool | None = doc(
        "Whether coordinates are fractions of the image size instead of pixels."
    )
    angle_unit: Annotated[Literal["degrees", "radians"], Keyword] | None = doc(
        "The unit of the angles. Required for boxes that have an angle."
    )
    angle_direction: Annotated[Literal["clockwise", "counterclockwise"], Keyword] | None = doc(
        "Which way a positive angle turns a box, as seen in the image. Required for boxes that "
        "have an angle."
    )
    split: Text | None = doc("The split of an Ultralytics data.yaml. Default: val.")
    kpt_shape: Annotated[list[int], AfterValidator(_checked_kpt_shape)] | None = doc(
        "Reads YOLO lines as poses of the shape [keypoints, numbers per keypoint], such as [17, 3]."
    )
    annotator: Text | None = doc(
        "Which annotation to read if Label Studio has several for an image: first, last, a "
        "user's id or email, or a model version."
    )
    classes: Classes | None = doc(
        "This source's own class list, in any form that the top-level `classes` takes."
    )
    separator: Annotated[str, Field(min_length=1)] | None = doc(
        "The separator between a sample's labels. Default: whichever of `|`, `;` and `,` occurs."
    )
    label_map: dict[Label, Label] = doc(
        "Labels to replace, as {old: new}. Other labels are unchanged.", {}
    )
    label_offset: int = doc(
        "A number to add to each numeric label, after `label_map`.", 0, ge=-(10**9), le=10**9
    )
    threshold: float | None = doc(
        "For a baseline, its own threshold (default: the model's). For label maps, the lowest "
        "value that counts as foreground (no default)."
    )
    score_type: Annotated[Annotated[ScoreType, Keyword] | None, INPUT] = doc(
        "The kind of scores in this source. Default: the top-level `score_type`."
    )
    cuts: Edges = doc(
        "Cut points that turn a number into `ordered` grades. A value on a cut point gets the "
        "higher grade.",
        [],
    )
    palette: Annotated[Literal["index", "color"], Keyword] | None = doc(
        "Whether to read a palette image by index or by colour. Default: `color` when `colors` "
        "is set, else `index`.",
    )
    suffix: Text | None = doc(
        "Text to remove from the end of ids, or of file names without their extension, before "
        "pairing."
    )
    sha256: Annotated[Digest | None, INPUT] = doc(
        "The expected SHA-256 digest of the input. Any other content is an error.",
        pattern="^[0-9a-f]{64}$",
    )

    @property
    def explains_labels(self) -> bool:
        return bool(self.classes or self.label_map or self.label_offset)

    @model_validator(mode="after")
    def _has_content(self) -> "Source":
        if self.path is None and self.data is None:
            raise ValueError("`path` is missing|Add the path of the file or folder.")
        if self.records is not None and self.format not in (None, "json", "jsonl"):
            raise ValueError(f"`records` does not apply to '{self.format}'|Write `format: json`.")
        return self


SourceField = Annotated[
    Source, BeforeValidator(under("path"), json_schema_input_type=str | list[str] | Source)
]
