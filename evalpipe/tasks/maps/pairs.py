"""Applies a function to each image's true and predicted maps, on threads, processes or Dask.

Worker processes import this module, so it must not import Polars.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from evalpipe.config.addresses import is_url
from evalpipe.io.storage.files import File
from evalpipe.metrics.arrays import spans
from evalpipe.model.errors import InputError, Problem, Problems, try_each, unseen_by_worker
from evalpipe.model.roles import Role

if TYPE_CHECKING:
    from evalpipe.io.storage.store import Entry
    from evalpipe.parallel.executor import Executor

_IMAGES_PER_BATCH = 8
# Decoding PNG holds the interpreter lock, but fewer pixels take less time than starting processes.
PIXELS_FOR_PROCESSES = 200_000_000


class _HasShape(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


Map = TypeVar("Map", bound=_HasShape)
Result = TypeVar("Result")


@dataclass(frozen=True)
class Side(Generic[Map]):
    """One source's map of one image."""

    label_map: Map
    place: str
    digest: str | None = None


@dataclass
class MapSource(Generic[Map]):
    """Where one source's maps are, in the order of the images."""

    entry: "Entry"
    names: Sequence[str | None]  # None where the source has no map
    decode: Callable[[bytes, str], Map]  # from a file's content and location; must be picklable
    from_memory: Callable[[int], Side[Map]] | None = None  # by image, if the maps are not files


class _Image(NamedTuple):
    """Each list has the truth first, then each model."""

    sample: int
    names: list[str | None]
    arguments: tuple[Any, ...] = ()
    earlier_digests: list[str | None] | None = None


class _Done(NamedTuple):
    result: Any
    digests: list[str | None]


class _Failed(NamedTuple):
    """A worker returns an image's problems, so that those of all images are reported together."""

    problems: list[Problem]
    invisible_file: str | None


@dataclass
class _Worker:
    function: Callable[..., Any]
    folders: list[File | None]  # None for a source in memory
    decoders: list[Callable[[bytes, str], Any]]
    from_memory: Callable[[int, int], Side[Any]] | None  # by source and image

    @property
    def __name__(self) -> str:
        """Dask names its tasks after this."""
        return str(getattr(self.function, "func", self.function).__name__)

    def __call__(self, batch: list[_Image]) -> list[_Done | _Failed]:
        return [self._process(image) for image in batch]

    def _process(self, image: _Image) -> _Done | _Failed:
        sources = range(len(image.names))
        try:
            sides = try_each(partial(self._read, image), sources)
            digests = [side.digest if side else None for side in sides]
            return _Done(self.function(sides, *image.arguments), digests)
        except InputError as error:
            files = filter(None, (self._file(image, source) for source in sources))
            return _Failed(error.problems, next((f.place for f in files if not f.exists()), None))

    def _file(self, image: _Image, source: int) -> File | None:
        folder, name = self.folders[source], image.names[source]
        return None if folder is None or name is None else folder.child(name)

    def _read(self, image: _Image, source: int) -> Side[Any] | None:
        if image.names[source] is None:
            return None
        if (file := self._file(image, source)) is None:
            assert self.from_memory is not None
            return self.from_memory(source, image.sample)
        data, digest = file.read()
        if image.earlier_digests and image.earlier_digests[source] != digest:
            cause = "the file changed while it was read"
            raise InputError(file.place, cause, "Run again.", "digest_mismatch")
        return Side(self.decoders[source](data, file.place), file.place, digest)


class ImagePairs(Generic[Map]):
    """The maps of every scored image. `sources` has the truth first, then each model."""

    def __init__(self, executor: "Executor", sources: Mapping[Role, MapSource[Map]]) -> None:
        self.executor, self.sources = executor, sources
        self._sources = list(sources.values())
        self._lock = Lock()

    def map(
        self, function: Callable[[list[Any]], Result], stage: str, are_volumes: bool = False
    ) -> Iterator[tuple[int, Result]]:
        """Yield each image's number and `function` of its sides, and record the files' digests.

        A side is None where a source has no map. `function` must be picklable. After the last
        image, the problems of all the images that failed are raised together.
        """
        images = [_Image(i, self._stored_names(i)) for i in range(len(self._sources[0].names))]
        in_processes = not are_volumes and self._needs_processes(images)
        for sample, done in self._run(function, images, stage, are_volumes, in_processes):
            for source, digest in zip(self._sources, done.digests, strict=True):
                if digest and (name := source.names[sample]) is not None:
                    source.entry.record(name, digest)
            yield sample, done.result

    def map_again(
        self,
        function: Callable[[list[Any], Any], Result],
        arguments: Mapping[int, Any],
        stage: str,
        are_volumes: bool,
    ) -> Iterator[Result]:
        """A second pass over the images in `arguments`, which checks that no file has changed."""
        images = []
        for sample, argument in arguments.items():
            names = self._stored_names(sample)
            digests = [
                None if name is None else source.entry.digests.get(name)
                for source, name in zip(self._sources, names, strict=True)
            ]
            images.append(_Image(sample, names, (argument,), digests))
        return (done.result for _, done in self._run(function, images, stage, are_volumes, False))

    def decode(self, role: Role, sample: int) -> Map | None:
        """Read one map again, for a picture or a check."""
        source = self.sources[role]
        if (name := source.names[sample]) is None:
            return None
        if source.from_memory:
            return source.from_memory(sample).label_map
        return source.decode(source.entry.consult(name), source.entry.place(name))

    def _stored_names(self, sample: int) -> list[str | None]:
        names = ((source, source.names[sample]) for source in self._sources)
        return [n if n is None or s.from_memory else s.entry.stored_name(n) for s, n in names]

    def _from_memory(self, source: int, sample: int) -> Side[Map]:
        read = self._sources[source].from_memory
        assert read is not None
        with self._lock:  # the user's sequence may load its items in a way that is not thread-safe
            return read(sample)

    def _worker(self, function: Callable[..., Any]) -> _Worker:
        folders = [None if s.from_memory else s.entry.file() for s in self._sources]
        from_memory = self._from_memory if None in folders else None
        return _Worker(function, folders, [s.decode for s in self._sources], from_memory)

    def _run(
        self,
        function: Callable[..., Any],
        images: list[_Image],
        stage: str,
        are_volumes: bool,
        in_processes: bool,
    ) -> Iterator[tuple[int, _Done]]:
        worker, size = self._worker(function), 1 if are_volumes else _IMAGES_PER_BATCH
        batches = [images[span] for span in spans(len(images), size)]
        if worker.from_memory:
            done = self.executor.map(worker, batches, stage)
        else:
            done = self.executor.distribute(worker, batches, stage, in_processes)
        return _successes(images, (outcome for batch in done for outcome in batch))

    def _needs_processes(self, images: list[_Image]) -> bool:
        """Judge by the first image. Downloads and volumes release the lock, so threads suffice."""
        worker = self._worker(_first_shape)
        are_local = all(folder and not is_url(folder.address) for folder in worker.folders)
        if len(images) <= _IMAGES_PER_BATCH or not are_local:
            return False
        [first] = worker(images[:1])
        if isinstance(first, _Failed) or len(first.result) == 3:
            return False
        pixels: int = math.prod(first.result) * len(images) * len(self._sources)
        return pixels >= PIXELS_FOR_PROCESSES


def _first_shape(sides: list[Side[Any] | None]) -> tuple[int, ...]:
    return tuple(next(side for side in sides if side).label_map.shape)


def _successes(
    images: list[_Image], outcomes: Iterable[_Done | _Failed]
) -> Iterator[tuple[int, _Done]]:
    problems = Problems()
    for image, outcome in zip(images, outcomes, strict=True):
        if isinstance(outcome, _Done):
            yield image.sample, outcome
        elif outcome.invisible_file:
            raise unseen_by_worker(outcome.invisible_file)
        else:
            problems.found += outcome.problems
    problems.raise_any()
