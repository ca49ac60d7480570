"""Decides which of the truth's samples are scored, and accounts for the others.

A task makes a `SampleSet` from the truth's ids, which applies `exclude`. It then narrows the set,
joins each model to it with the main one first, and takes `kept` and `accounting()`. pairing.py
finds the partners of rows, and file_pairs.py does all of this for folders with one file per sample.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from evalpipe.config.sources import TextFile
from evalpipe.data.exclusions import excluded_samples, nothing_left
from evalpipe.data.image_index import ImageIndex
from evalpipe.data.job import Job
from evalpipe.io.formats.class_lists import read_image_list
from evalpipe.metrics.arrays import Bools, Ints
from evalpipe.model.errors import InputError, Problems, examples
from evalpipe.model.results import Accounting, Exclusion
from evalpipe.model.roles import IMAGE_LIST, PREDICTIONS, Role

_OR_EXCLUDE = "set `on_missing: exclude` to leave them out and count them."


@dataclass
class Partners:
    """One model's items (rows or files), and which of them each sample has."""

    of_sample: Ints  # -1 for none
    ids: pl.Series  # of the items
    place: Callable[[int], str]  # of an item
    lacking: Callable[[pl.Series, pl.Series], str]  # the cause, from ids without and with no truth
    unmatched: str  # the cause, up to the ids that have no truth
    empty: Bools | None = None  # items that hold no prediction
    advice: str = ""  # a fix for a missing partner that comes before leaving samples out


class SampleSet:
    def __init__(
        self,
        job: Job,
        unit: Literal["sample", "image"],
        ids: pl.Series,
        index: ImageIndex | None = None,
    ) -> None:
        """With an `index` of the ids, `exclude` may call an image by any of its names."""
        self.job, self.unit, self.ids, self._index = job, unit, ids, index
        job.truth_ids.append(ids)
        self.kept: Bools = np.ones(len(ids), bool)
        self._wanted = self.kept  # those that the user means to score
        self._counts: dict[str, int] = {}
        self._missing = self._unanswered = 0
        self._is_subset = False
        self._reasons = excluded_samples(job, ids, index)
        if self._reasons:
            self._drop("excluded_by_id", np.isin(np.arange(len(ids)), list(self._reasons)))
            self._wanted = self.kept
            named = ids.filter(~self.kept)
            job.findings.add("excluded_by_id", len(named), total=len(ids), ids=shown(named))
        if job.other_folds is not None:
            elsewhere = ids.cast(pl.String).is_in(job.other_folds.implode())
            self._drop("other_folds", elsewhere.to_numpy())
            self._wanted = self.kept

    def keep_on_list(self, image_list: TextFile | None, lacks: str, problems: Problems) -> None:
        """`lacks` is the cause, up to the listed images that the truth does not have."""
        store, on_list = self.job.store, None
        if listed := read_image_list(store, image_list):
            assert self._index is not None
            found = self._index.find(list(listed))
            if absent := [name for name, at in zip(listed, found, strict=True) if at < 0]:
                place = store.entries[IMAGE_LIST].place()
                problems.add(place, f"{lacks} {examples(absent)}", "Add them.", "unmatched_samples")
            on_list = np.isin(np.arange(len(self.ids)), found)
        self.keep_listed(on_list)

    def keep_listed(self, listed: Bools | None) -> None:
        """The others are outside the image set, if there is one."""
        self._is_subset = listed is not None
        self._drop("off_list", np.zeros(len(self.ids), bool) if listed is None else ~listed)
        self._wanted = self.kept
        if self._reasons and not self.kept.any():
            raise nothing_left(self.job)

    def leave_out(self, reason: str, which: Bools) -> None:
        """For a task's own reason, under which they are counted."""
        self._drop(reason, which)

    def keep_labelled(self, labelled: Bools) -> None:
        self._drop("without_label", ~labelled)

    def keep_of_classes(self, chosen: Bools) -> None:
        """The others are outside `only_classes`, or `class_map` leaves them out."""
        self._drop("other_classes", ~chosen)
        self._wanted = self._wanted & chosen
        if not self.kept.any():
            key = "only_classes" if "only_classes" in self.job.loaded.document.tree else "class_map"
            raise InputError(
                self.job.loaded.place(key),
                "no sample is of these classes",
                "Name classes of the truth.",
                "no_data",
            )

    def join(self, role: Role, partners: Partners, on_missing: str, problems: Problems) -> None:
        """Only the main model may leave samples out."""
        at, is_main = partners.of_sample, role == PREDICTIONS
        absent, blank = at < 0, np.zeros(len(at), bool)
        if partners.empty is not None and partners.empty.any():
            blank = ~absent & partners.empty[at]
        unknown = np.zeros(0, np.int64)
        if len(partners.ids) > len(at) - np.count_nonzero(absent):
            unknown = np.setdiff1d(np.arange(len(partners.ids)), at)
        unmatched = partners.ids.gather(unknown)

        if on_missing == "empty":  # the caller scores these as predicting nothing
            if is_main:
                self._unanswered = int(np.count_nonzero(absent & self.kept))
            absent = np.zeros(len(at), bool)
        may_leave_out = is_main and on_missing == "exclude"
        fix = f"Or {_OR_EXCLUDE}" if is_main else f"A baseline must cover every scored {self.unit}."
        lacking = self.ids.filter(absent & self.kept)
        if len(lacking) and not (may_leave_out and len(lacking) < self.kept.sum()):
            place = self.job.store.entries[role].place()
            problems.add(
                place,
                partners.lacking(lacking, unmatched),
                f"Add them. {partners.advice}{fix}",
                "unmatched_samples",
            )
        if not may_leave_out and len(rows := np.flatnonzero(blank & self.kept)):
            problems.add(
                partners.place(int(at[rows[0]])),
                f"the prediction is empty for the ids {shown(self.ids.gather(rows))}",
                f"Fill them in. {fix}",
                "missing_value",
            )
        if len(unknown) and on_missing != "exclude" and not self._is_subset:
            cause = f"{partners.unmatched} {shown(unmatched)}"
            fix = f"{partners.advice}Remove them, or {_OR_EXCLUDE}"
            problems.add(partners.place(int(unknown[0])), cause, fix, "unmatched_samples")
        if not is_main:
            return
        self._missing = int(np.count_nonzero((absent | blank) & self._wanted))
        self._counts["predictions_read"] = len(partners.ids)
        self._drop("without_prediction", absent | blank)
        self._counts["without_truth"] = len(unknown)
        left_out, findings = self.ids.filter(self._wanted & ~self.kept), self.job.findings
        findings.add("excluded", len(left_out), total=len(self.ids), ids=shown(left_out))
        findings.add("without_truth", len(unknown), minor=self._is_subset, ids=shown(unmatched))

    def accounting(self, unanswered: int = 0, **counts: int) -> Accounting:
        """`unanswered` samples are scored though the model says nothing of them."""
        unanswered += self._unanswered
        read, scored = len(self.ids), int(np.count_nonzero(self.kept))
        return Accounting(
            self.unit,
            read,
            matched=scored - unanswered,
            missing=self._missing + unanswered,
            excluded=read - scored,
            scored=scored,
            counts=self._counts | counts,
            exclusions=[Exclusion(str(self.ids[at]), why) for at, why in self._reasons.items()],
        )

    def _drop(self, reason: str, which: Bools) -> None:
        self._counts[reason] = int(np.count_nonzero(which & self.kept))
        self.kept = self.kept & ~which


def shown(ids: pl.Series) -> str:
    return examples(ids, len(ids))
