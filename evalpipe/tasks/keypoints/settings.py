"""The config keys of keypoints."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag

from evalpipe.config.models import Conflict
from evalpipe.config.values import Keyword, doc
from evalpipe.tasks.detection.settings import ObjectSettings


def _checked_sigma(sigma: float) -> float:
    if not 1e-6 <= sigma <= 1:
        raise ValueError(
            f"{sigma:g} is not a sigma|Give numbers above 0 and up to 1. COCO's list is often "
            "printed ten times too large: the nose has 0.026."
        )
    return sigma


Sigma = Annotated[float, AfterValidator(_checked_sigma)]
Sigmas = Annotated[
    Annotated[Sigma, Tag("<one>")] | Annotated[list[Sigma], Field(min_length=1), Tag("<list>")],
    Discriminator(lambda value: "<list>" if isinstance(value, list | tuple) else "<one>"),
]


class KeypointSettings(ObjectSettings):
    source_keys = ObjectSettings.source_keys - {"annotator"} | {"box_format", "normalized"}

    sigmas: Sigmas | None = doc(
        "The OKS tolerance of each keypoint, in the truth's order, or one number for all. "
        "Default: a data.yaml's `kpt_oks_sigmas`, or else COCO's person."
    )
    keypoint_area: Annotated[Literal["field", "box"], Keyword] | None = doc(
        "An object's area for OKS: its `area` field, or 0.53 times its box's area. "
        "Default: the field, unless no object has one."
    )

    @property
    def protocol_name(self) -> str:
        return "coco_keypoints"

    def conflicts(self) -> Iterator[Conflict]:
        yield from super().conflicts()
        if self.protocol not in (None, "coco"):
            yield Conflict(
                ("protocol",), "keypoints are scored only as in COCO", "Use `protocol: coco`."
            )
