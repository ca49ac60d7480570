"""`Evaluator`: an evaluation that receives its data one batch at a time."""

import os
from collections.abc import Mapping, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from uuid import uuid4

import polars as pl

from evalpipe.api.opening import ConfigLike, open_config
from evalpipe.api.run import evaluate_loaded
from evalpipe.config.in_memory import Awaited, in_order_of
from evalpipe.io.formats.memory import as_ids
from evalpipe.model.errors import InputError, examples
from evalpipe.model.results import Results
from evalpipe.model.roles import PREDICTIONS, TRUTH, Role
from evalpipe.parallel.executor import refuse_forked_process
from evalpipe.tasks.batches import Accumulator, Batch
from evalpipe.tasks.spec import task_for


@dataclass(frozen=True)
class _Kept:
    piece: Any
    ids: pl.Series | None
    token: str  # the same in every copy of this batch


class Evaluator:
    """Scores batches as `evaluate` scores files, with the same checks and the same numbers.

    The config is a path or a dict, and needs no `truth` or `predictions`. It can be pickled.
    """

    def __init__(self, config: ConfigLike) -> None:
        self._loaded = open_config(config, awaits_batches=True)
        self._kept: list[_Kept] = []
        self._accumulator  # noqa: B018 (raises config errors now, not after an epoch)

    def __getstate__(self) -> dict[str, Any]:
        return {"_loaded": self._loaded, "_kept": list(self._kept)}

    def __repr__(self) -> str:
        return f"Evaluator({self._loaded.settings.task}, batches={len(self._kept)})"

    @cached_property
    def _accumulator(self) -> Accumulator:
        return task_for(self._loaded.settings).accumulator(self._loaded)

    def update(self, *, predictions: Any, truth: Any = None, ids: Any = None) -> None:
        """Adds a batch. If the config has a `truth`, pass only `predictions` and `ids`.

        Raises InputError for a bad batch, and keeps none of that batch.
        """
        refuse_forked_process()
        number = len(self._kept) + 1
        place = f"batch {number}"
        sides = self._sides(truth, in_order_of(truth, predictions, place), place)
        batch = Batch(sides, None if ids is None else as_ids(ids, f"ids ({place})"), number)
        if not _size(batch, place):
            return
        if batch.ids is None:
            batch = replace(batch, ids=self._accumulator.ids_within(batch))
        if batch.ids is None and self._files_to_pair() and not self._accumulator.pairs_by_position:
            raise InputError(
                place,
                f"these samples have no ids to pair them with `{self._files_to_pair()[0]}`",
                "Pass `ids`, with the names or ids that the file uses.",
                "unmatched_samples",
            )
        self._refuse_mixed_ids(batch.ids, place)
        self._kept.append(_Kept(self._accumulator.reduce(batch), batch.ids, uuid4().hex))

    def merge(self, other: "Evaluator") -> Self:
        """Adds the batches of another rank's evaluator, which is left unchanged."""
        if self._loaded.to_yaml() != other._loaded.to_yaml():
            raise InputError(
                "merge",
                "the two configs differ",
                "Create both evaluators from the same config.",
                "not_comparable",
            )
        if {kept.token for kept in self._kept} & {kept.token for kept in other._kept}:
            raise InputError(
                "merge",
                "this evaluator already holds some of these batches, which would count twice",
                "Merge each rank once. A gathered list includes this rank's own evaluator.",
                "duplicate",
            )
        if self._kept and other._kept:
            self._refuse_mixed_ids(other._kept[0].ids, "merge")
            self._refuse_lost_order()
        self._kept += other._kept
        return self

    def reset(self) -> None:
        """Forgets every batch."""
        self._kept = []

    def compute(self, *, out: str | os.PathLike[str] | None = None) -> Results:
        """Evaluates all batches so far, and keeps them. `out` is a new run folder to write."""
        if not self._kept:
            raise InputError(
                "compute", "no samples have been added", "Call `update` first.", "no_data"
            )
        refuse_forked_process()
        data = self._accumulator.join([kept.piece for kept in self._kept], self._ids())
        settings = self._loaded.settings
        sources = {
            role.key: settings.sources[role].model_copy(update={"data": content})
            for role, content in data.items()
        }
        loaded = replace(self._loaded, settings=settings.model_copy(update=sources))
        return evaluate_loaded(loaded, out, "evalpipe.Evaluator")

    def _sides(self, truth: Any, predictions: Any, place: str) -> dict[Role, Any]:
        settings = self._loaded.settings
        if not settings.has_truth:
            if truth is not None:
                fix = "Pass the values as `predictions`."
                raise InputError(place, "this task has no truth", fix, "wrong_task")
            return {settings.main_role: predictions}
        is_awaited = isinstance(settings.truth.data, Awaited)
        if is_awaited and truth is None:
            raise InputError(
                place,
                "there is no truth",
                "Pass `truth`, or set it in the config.",
                "missing_setting",
            )
        if not is_awaited and truth is not None:
            raise InputError(
                place,
                "both the config and the batch have a `truth`",
                "Pass only `predictions` and `ids`, or remove `truth` from the config.",
                "conflicting_settings",
            )
        return (
            {TRUTH: truth, PREDICTIONS: predictions} if is_awaited else {PREDICTIONS: predictions}
        )

    def _files_to_pair(self) -> list[Role]:
        sources = self._loaded.settings.sources
        return [role for role, source in sources.items() if not isinstance(source.data, Awaited)]

    def _refuse_mixed_ids(self, ids: pl.Series | None, place: str) -> None:
        if self._kept and (ids is None) != (self._kept[0].ids is None):
            raise InputError(
                place,
                "some batches have ids, and others have none",
                "Pass `ids` with every batch.",
                "missing_value",
            )

    def _refuse_lost_order(self) -> None:
        settings = self._loaded.settings
        by_position = [str(role) for role in self._files_to_pair()]
        by_position += [key for key in ("metadata", "exclude") if getattr(settings, key)]
        if by_position and self._kept[0].ids is None:
            raise InputError(
                "merge",
                f"without ids, `{by_position[0]}` relies on the sample order, which merging loses",
                "Pass `ids` with every batch: the file's ids or, if it has none, its row numbers "
                "from 0.",
                "unmatched_samples",
            )

    def _ids(self) -> pl.Series | None:
        parts = [kept.ids for kept in self._kept if kept.ids is not None]
        if not parts:
            return None
        if len({part.dtype for part in parts}) > 1:
            parts = [part.cast(pl.String) for part in parts]
        ids = pl.concat(parts, rechunk=True)
        if len(repeated := ids.filter(~ids.is_first_distinct()).unique(maintain_order=True)):
            raise InputError(
                "ids",
                f"ids are repeated: {examples(repeated, len(repeated))}",
                "A distributed sampler pads the ranks with repeated samples: give each rank "
                "range(rank, len(dataset), world_size) instead. Call `reset` between epochs.",
                "duplicate",
            )
        return ids


def _size(batch: Batch, place: str) -> int:
    sizes = {str(role): _length(side, batch.place(role)) for role, side in batch.sides.items()}
    if batch.ids is not None:
        sizes["ids"] = len(batch.ids)
    if len(set(sizes.values())) > 1:
        shown = ", ".join(f"{name} {size:,}" for name, size in sizes.items())
        raise InputError(
            place,
            f"the lengths differ: {shown}",
            "Provide one label, prediction and id per sample.",
            "size_mismatch",
        )
    return min(sizes.values())


def _length(side: Any, place: str) -> int:
    is_scalar = getattr(side, "shape", None) == ()
    if is_scalar or isinstance(side, Mapping | str) or not isinstance(side, Sized):
        raise InputError(
            place,
            f"a {'single value' if is_scalar else type(side).__name__} is not a batch",
            "Pass a list, an array or a tensor with one item per sample, even for a batch of "
            "one. If the model has named outputs, pass the one to score, such as `output.logits`.",
            "wrong_shape",
        )
    return len(side)
