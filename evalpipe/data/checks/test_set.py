"""Checks the test set itself: repeated inputs, conflicting labels and overlap with training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from evalpipe.data.checks.image_hashes import HashIndex, as_matrix, perceptual_hash
from evalpipe.data.columns import Columns
from evalpipe.data.image_index import ImageIndex, path_key
from evalpipe.data.job import Job
from evalpipe.data.photos import encoded, fitted, photo_folder, resized
from evalpipe.data.sample_set import shown
from evalpipe.data.training_set import Photo, TrainingSet, read_training_set
from evalpipe.io.formats.image_folder import DIGEST_COLUMN, IMAGE_ENDINGS
from evalpipe.io.formats.images import opened, viewable
from evalpipe.io.storage.store import Entry
from evalpipe.metrics.arrays import Array, Bools, Ints
from evalpipe.metrics.evidence import Evidence
from evalpipe.model.errors import InputError, examples
from evalpipe.model.results import Accounting
from evalpipe.model.results.lab import Likeness, Overlap, Pair, SetChecks
from evalpipe.model.roles import TRUTH

_MOST_PAIRS, _MOST_PICTURED, _PICTURE_SIDE = 1000, 4, 160
_BATCH, _FILES_PER_TASK = 2048, 64
_NONE = np.iinfo(np.int64).max


@dataclass
class Inspection:
    checks: SetChecks
    overlapping: Bools | None = None  # by scored sample
    pictured: list[tuple[Pair, Photo, Photo]] = field(default_factory=list)

    def pictures(self) -> dict[str, dict[str, bytes]]:
        """A few pairs of each kind, by caption. The second panel is named after the kind."""
        return {
            f"{pair.id}\n{pair.other}": {"test": _thumbnail(ours), pair.kind: _thumbnail(theirs)}
            for pair, ours, theirs in self.pictured
        }


def inspect_test_set(
    job: Job, evidence: Evidence, columns: Columns, accounting: Accounting
) -> Inspection | None:
    """Unless the config asks for these checks, only the digests of an image folder are compared."""
    config, truth = job.config, job.store.entries.get(TRUTH)
    is_folder = truth is not None and truth.format == "image_folder"
    is_wanted = bool(config.check_test_set or config.training_set or config.input_columns)
    if not (is_wanted or is_folder):
        return None
    test = _TestSet(job, evidence, columns, accounting, is_folder, is_wanted)
    found = Inspection(SetChecks(len(test.ids), test.keys.count(), len(test.hashed), None, None))
    if found.checks.compared:
        _find_duplicates(test, found)
    if not is_wanted:
        return None
    found.checks.balance = _balance(evidence)
    if training := read_training_set(job):
        _find_overlap(test, training, found)
    if (test.photos or (training and training.photos)) and not config.input_columns:
        lacking = test.ids.filter(test.keys.is_null())
        job.findings.add("images_not_compared", len(lacking), ids=shown(lacking))
    return found


class _TestSet:
    """The rows of the truth that are scored. Under `aggregate`, several make one sample."""

    def __init__(
        self,
        job: Job,
        evidence: Evidence,
        columns: Columns,
        accounting: Accounting,
        is_folder: bool,
        compares_pixels: bool,
    ) -> None:
        self.job, self.evidence, self._columns, self.is_folder = job, evidence, columns, is_folder
        self.ids, self.samples = evidence.ids.cast(pl.String), np.arange(len(evidence))
        if accounting.aggregation:
            table, sample_of_row = columns.tables[-1]
            is_scored = sample_of_row >= 0
            self.ids = job.truth_ids[0].cast(pl.String).filter(is_scored)
            self.samples = sample_of_row[is_scored]
            columns = Columns(
                len(self.ids), [(table, np.where(is_scored, is_scored.cumsum(), 0) - 1)]
            )
        truth = job.store.entries.get(TRUTH)
        self.are_files = is_folder or accounting.unit != "sample"
        self.has_ids = self.are_files or (truth is not None and "id" in truth.columns)
        self.group_columns = [accounting.aggregation.by] if accounting.aggregation else []
        if job.config.intervals and job.config.intervals.group:
            self.group_columns.insert(0, job.config.intervals.group)

        folder = truth if is_folder else photo_folder(job)
        self.photos = _find_photos(folder if self.has_ids else None, self.ids)
        digests: list[str | None] = [None] * len(self.ids)
        hashes: dict[int, bytes] = {}
        if not compares_pixels:
            digests = [
                _digest(self.photos[row]) if row in self.photos else None
                for row in range(len(digests))
            ]
        else:
            # The truth's own digests stay those of the bytes that were scored.
            found = _hashes(job, list(self.photos.values()), records=not is_folder)
            for (row, photo), hash_ in zip(self.photos.items(), found, strict=True):
                digests[row] = _digest(photo)
                hashes |= {row: hash_} if hash_ else {}
        self.hashed, self.hashes = np.array(list(hashes), np.int64), as_matrix([*hashes.values()])
        self.keys = pl.Series(digests, dtype=pl.String)
        if names := job.config.input_columns:
            place = job.loaded.place("input_columns")
            self.keys = _joined([columns.get(name, place) for name in names])

    def groups(self, column: str) -> pl.Series:
        place = self.job.loaded.place("intervals", "group")
        return self._columns.get(column, place).gather(self.samples)

    @cached_property
    def labels(self) -> pl.Series:
        """Each row's set of classes, or else its true value."""
        evidence = self.evidence
        if not evidence.classes:
            values = evidence.to_frames()["samples"].get_column("truth", default=None)
            return (
                pl.zeros(len(self.ids), eager=True)
                if values is None
                else values.gather(self.samples)
            )
        sample, label = evidence.presence("truth")
        held = pl.DataFrame(
            {"sample": sample, "label": label}, dict.fromkeys(("sample", "label"), pl.Int64)
        )
        sets = held.group_by("sample").agg(
            pl.col("label").unique().sort().cast(pl.String).str.join(",")
        )
        rows = pl.DataFrame({"sample": self.samples}, {"sample": pl.Int64})
        return rows.join(sets, "sample", "left", maintain_order="left")["label"].fill_null("")


def _find_photos(entry: Entry | None, names: pl.Series) -> dict[int, Photo]:
    files = entry.listing(IMAGE_ENDINGS) if entry else []
    found: list[int] = ImageIndex(files).find(names.to_list()).tolist() if files else []
    return {row: Photo(entry, files[at]) for row, at in enumerate(found) if entry and at >= 0}


def _digest(photo: Photo) -> str:
    return photo.entry.digests[photo.entry.stored_name(photo.name)]


def _hashes(job: Job, photos: Sequence[Photo], records: bool = True) -> list[bytes | None]:
    def of_some(some: Sequence[Photo]) -> list[bytes | None]:
        return [perceptual_hash(e.read(name) if records else e.consult(name)) for e, name in some]

    tasks = [photos[at : at + _FILES_PER_TASK] for at in range(0, len(photos), _FILES_PER_TASK)]
    return [found for part in job.executor.map(of_some, tasks) for found in part]


def _joined(columns: list[pl.Series]) -> pl.Series:
    """Null for a row whose cells are all empty."""
    frame = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)])
    text = pl.concat_str(pl.all().fill_null(""), separator="\0")
    return frame.select(pl.when(pl.any_horizontal(pl.all().is_not_null())).then(text)).to_series()


def _first_of(ours: pl.Series, theirs: pl.Series) -> Ints:
    """For each of ours, the first row of theirs with the same value, or -1."""
    firsts = theirs.to_frame("key").with_row_index("row").unique("key", keep="first")
    rows = ours.to_frame("key").join(firsts, "key", "left", maintain_order="left")["row"]
    return rows.cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def _find_duplicates(test: _TestSet, found: Inspection) -> None:
    """Each copy is paired with the first row that it equals or, failing that, resembles."""
    job, rows = test.job, np.arange(len(test.ids))
    first = _first_of(test.keys, test.keys)
    first, distances = np.where(first < 0, rows, first), np.full(len(rows), -1)
    is_original = first[test.hashed] == test.hashed
    originals, hashes = test.hashed[is_original], test.hashes[is_original]
    if len(originals):
        best = np.full(len(originals), _NONE)
        for query, match, distance in HashIndex(hashes).matches(hashes):
            np.minimum.at(best, query, match * 256 + distance)
        first[originals] = originals[best // 256]
        distances[originals] = best % 256
    copies = np.flatnonzero(test.samples[first] != test.samples)
    differs = np.zeros(0, bool)
    if len(copies):
        differs = (test.labels.gather(copies) != test.labels.gather(first[copies])).to_numpy()
    found.checks.duplicates, found.checks.conflicts = len(copies), int(differs.sum())
    for kind, some in (("conflict", copies[differs]), ("duplicate", copies[~differs])):
        for row in some[:_MOST_PAIRS].tolist():
            other, is_similar = int(first[row]), distances[row] >= 0
            pair = Pair(test.ids[row], test.ids[other], kind, "identical")  # type: ignore[arg-type]
            if is_similar:
                pair.likeness, pair.distance = "similar", int(distances[row])
            _list(found, pair, test, row, test.photos.get(other))
    conflicts = [f"{p.other} = {p.id}" for p in found.checks.pairs if p.kind == "conflict"]
    job.findings.add(
        "conflicting_labels", differs.sum(), ids=examples(conflicts, int(differs.sum()))
    )

    if not (intervals := job.config.intervals):
        return
    if intervals.group:  # the copies within one group count once
        units = pl.DataFrame({"first": first, "group": test.groups(intervals.group)})
        copies = np.intersect1d(
            copies,
            np.flatnonzero(units.select(pl.struct(pl.all()).is_first_distinct()).to_series()),
        )
    by_digest = test.is_folder and not job.config.input_columns and (distances[copies] < 0).all()
    job.findings.add(
        "identical_samples",
        len(copies),
        minor=job.config.decision_rule != "interval",
        ids=shown(test.ids.gather(copies)),
        **({"column": DIGEST_COLUMN} if by_digest else {"total": len(rows)}),
    )


def _list(found: Inspection, pair: Pair, test: _TestSet, row: int, other: Photo | None) -> None:
    found.checks.pairs.append(pair)
    has_room = sum(p.kind == pair.kind for p, _, _ in found.pictured) < _MOST_PICTURED
    if other and has_room and row in test.hashed:
        found.pictured.append((pair, test.photos[row], other))


def _find_overlap(test: _TestSet, training: TrainingSet, found: Inspection) -> None:
    job, photos = test.job, training.photos or _listed_photos(test, training)
    rows: dict[Likeness, Ints] = {}  # each test row's partner, or -1
    distances = np.zeros(len(test.ids), np.int64)
    if photos and test.photos:
        rows["similar"], distances = _similar_photos(test, photos)
        if not job.config.input_columns:
            rows["identical"] = _first_of(test.keys, pl.Series(list(map(_digest, photos))))
    else:
        for photo in training.photos:  # the record says which training set was used
            photo.entry.record(photo.name, photo.entry.file(photo.name).digest())
    inputs = _columns_of(job, training, job.config.input_columns)
    if inputs and len(inputs) == len(job.config.input_columns):
        rows["identical"] = _first_of(test.keys, _joined(list(inputs.values())))
    # Folders often number their files from 1 each, so between two images the content decides.
    by_name = np.ones(len(test.ids), bool)
    by_name[list(test.photos) if training.photos else []] = False
    if test.has_ids and training.ids is not None and by_name.any():
        rows["id"] = np.where(by_name, _same_ids(test, training.ids), -1)
    groups = _columns_of(job, training, test.group_columns)
    names = pl.Series([None] * len(test.ids), dtype=pl.String)
    for column, theirs in groups.items():
        partner = _first_of(_normalised(ours := test.groups(column)), _normalised(theirs))
        names = ours.zip_with(pl.Series(partner >= 0), names)
        rows["group"] = np.maximum(partner, rows.get("group", partner))
    if not rows:
        raise InputError(
            job.loaded.place("training_set"),
            "the training set and the truth share no ids, groups or inputs to compare",
            "Give both an `id` column, or name a column of both in `intervals.group` or "
            "`input_columns`.",
            "missing_column",
        )

    if "similar" in rows and "identical" in rows:
        rows["similar"][rows["identical"] >= 0] = -1
    is_listed, listed = np.zeros(len(test.ids), bool), 0
    order: tuple[Likeness, ...] = ("similar", "identical", "id", "group")
    for likeness in filter(rows.__contains__, order):
        fresh = np.flatnonzero((rows[likeness] >= 0) & ~is_listed)
        is_listed[fresh] = True
        for row in fresh[: max(_MOST_PAIRS - listed, 0)].tolist():
            at = int(rows[likeness][row])
            is_photo = likeness == "similar" or (likeness == "identical" and not inputs)
            other = names[row] if likeness == "group" else None
            if likeness != "group":
                other = photos[at].name if is_photo else _name_of(training, at)
            distance = int(distances[row]) if likeness == "similar" else None
            pair = Pair(test.ids[row], other or "", "training", likeness, distance)
            _list(found, pair, test, row, photos[at] if is_photo else None)
        listed += len(fresh)

    def count(likeness: Likeness) -> int | None:
        return int((rows[likeness] >= 0).sum()) if likeness in rows else None

    found.overlapping = np.isin(np.arange(len(test.evidence)), test.samples[is_listed])
    counts = count("id"), count("group"), count("identical"), count("similar")
    found.checks.overlap = Overlap(training.size, listed, *counts)
    ids = shown(test.ids.filter(is_listed))
    job.findings.add("tested_on_training_set", listed, total=len(test.ids), ids=ids)


def _name_of(training: TrainingSet, row: int) -> str:
    return f"#{row + 1}" if training.ids is None else str(training.ids[row])


def _columns_of(job: Job, training: TrainingSet, names: list[str]) -> dict[str, pl.Series]:
    columns = {name: found for name in names if (found := training.column(name)) is not None}
    lacking = [name for name in names if name not in columns and name != DIGEST_COLUMN]
    job.findings.add("overlap_not_checked", len(lacking), columns=examples(lacking))
    return columns


def _listed_photos(test: _TestSet, training: TrainingSet) -> list[Photo]:
    """Those of a table or a COCO file that are in `images`, beside the test set's."""
    if training.ids is None:
        return []
    found = _find_photos(photo_folder(test.job), training.ids.drop_nulls().unique().sort())
    own = {photo.name for photo in test.photos.values() if not test.is_folder}
    return [photo for photo in found.values() if photo.name not in own] if test.photos else []


def _similar_photos(test: _TestSet, photos: list[Photo]) -> tuple[Ints, Ints]:
    """Each test row's training image, or -1, and their distance. One batch is held at a time."""
    best = np.full(len(test.ids), _NONE)
    unmatched, index = test.hashed, HashIndex(test.hashes)
    for start, positions, hashes in _in_batches(test.job, photos):
        for query, match, distance in index.matches(hashes):
            np.minimum.at(best, unmatched[match], distance << 40 | start + positions[query])
        # Images that all look alike would otherwise be compared again and again.
        if (is_open := best[test.hashed] == _NONE).sum() < len(unmatched):
            unmatched, index = test.hashed[is_open], HashIndex(test.hashes[is_open])
    return np.where(best == _NONE, -1, best & ((1 << 40) - 1)), best >> 40


def _in_batches(job: Job, photos: list[Photo]) -> Iterator[tuple[int, Ints, Array]]:
    for start in range(0, len(photos), _BATCH):
        job.executor.progress("Comparing with the training set", start, len(photos))
        hashes = _hashes(job, photos[start : start + _BATCH])
        yield start, np.flatnonzero(list(map(bool, hashes))), as_matrix([*filter(None, hashes)])


def _normalised(names: pl.Series) -> pl.Series:
    """A spreadsheet may have changed the letter case, or dropped leading zeros."""
    return names.str.to_lowercase().str.replace(r"^0+(\d+)$", "$1")


def _same_ids(test: _TestSet, theirs: pl.Series) -> Ints:
    """Names of files match without their endings, and without folders that only one side has."""
    sides = [test.ids, theirs]
    if test.are_files or any(path_key(str(ids[0])) != ids[0] for ids in sides if len(ids)):
        sides = [
            pl.Series([name and path_key(name) for name in ids], dtype=pl.String) for ids in sides
        ]
        depth = min(
            int(ids.str.count_matches("/").to_numpy().min(initial=99))
            for ids in map(pl.Series.drop_nulls, sides)
        )
        sides = [ids.str.split("/").list.tail(depth + 1).list.join("/") for ids in sides]
    return _first_of(_normalised(sides[0]), _normalised(sides[1]))


def samples_by_class(evidence: Evidence) -> dict[str, int]:
    """The samples or images whose truth holds each class."""
    sample, label = evidence.presence("truth")
    if not (classes := len(evidence.classes)):
        return {}
    held = np.unique(sample.astype(np.int64) * classes + label) % classes
    return dict(zip(evidence.classes, np.bincount(held, minlength=classes).tolist(), strict=True))


def _balance(evidence: Evidence) -> dict[str, int]:
    counts = samples_by_class(evidence)
    ranked = sorted(counts, key=lambda name: -counts[name])
    return {name: counts[name] for name in ranked[:1] + ranked[-1:]}


def _thumbnail(photo: Photo) -> bytes:
    with opened(photo.entry.consult(photo.name), photo.entry.place(photo.name)) as image:
        picture = viewable(image, "RGB")
    return encoded(resized(picture, fitted(picture.size, _PICTURE_SIDE)))
