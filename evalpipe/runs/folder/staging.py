"""Writes each command's output atomically, and replaces only files that evalpipe wrote."""

import json
import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from fnmatch import filter as matching
from pathlib import Path

from evalpipe.config.paths import for_display
from evalpipe.model.errors import InputError
from evalpipe.runs.folder import targets
from evalpipe.runs.folder.run_folder import MANIFEST, PARTIAL
from evalpipe.runs.folder.targets import RECEIPT, Place


class OutputFolder:
    """A command's output folder. Create it first, so that an unusable one is refused at once.

    `expected` are the names, or glob patterns, of the files to write. A folder that is not empty
    needs `force`, which removes every file that an earlier command listed there and no other.
    `inputs` are the files, folders and patterns that the command reads.
    """

    def __init__(
        self,
        path: Path,
        expected: Collection[str] = (),
        force: bool = False,
        inputs: Iterable[Place] = (),
    ) -> None:
        self.path, self.force = path, force
        self._real = targets.usable_folder(path)
        self.inputs = list(inputs)
        self._is_run = MANIFEST in expected
        targets.refuse_inside_a_run(self._real.parent if self._is_run else self._real)
        with _writing(path):
            earlier = self._earlier()
            names = list(expected)
            for pattern in expected:
                # Where an earlier command wrote such files, the user's may lie beside them.
                if "*" in pattern and not matching(earlier, pattern):
                    found = self._real.glob(pattern)
                    names += [file.relative_to(self._real).as_posix() for file in found]
                names += matching(earlier, pattern)
            self._check(names, earlier)

    def write(self, files: Mapping[str, bytes]) -> None:
        with self.staged() as stage:
            write_files(stage, files)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yields a hidden folder. Its files are moved into place if the block succeeds."""
        target = self._real
        in_place = target.is_dir() and not _can_be_renamed(target)
        with _writing(self.path), _hidden_folder(target if in_place else target.parent) as stage:
            yield stage
            replaced = self._earlier(stage)
            if not self._is_run:
                listed = list(files_in(stage))
                (stage / RECEIPT).write_bytes(json.dumps(listed, indent=1).encode() + b"\n")
            self._check(files_in(stage), replaced)
            _flush(stage)
            if not target.exists():
                stage.rename(target)
            elif not in_place and replaced.issuperset(targets.entries_in(target)):
                _swap(stage, target)
            else:
                _move_in(stage, target, replaced, last=MANIFEST)

    def _earlier(self, stage: Path | None = None) -> set[str]:
        """Earlier output files. All are removed, so that none is mistaken for new output."""
        folder = self._real
        if not folder.is_dir():
            return set()
        earlier = targets.written_by_other_commands(folder)
        if self._is_run:
            earlier |= targets.written_by_a_run(folder)
        targets.refuse_signed(folder, earlier)
        if not self.force and any(entry != stage for entry in folder.iterdir()):
            fix = "Choose a new folder, or add --force."
            raise InputError(
                for_display(self.path), "the folder is not empty", fix, "unsafe_output"
            )
        return earlier

    def _check(self, names: Collection[str], earlier: set[str]) -> None:
        targets.refuse_inputs(self._real, earlier, self.inputs)
        targets.refuse_inside_inputs(self._real, names, self.inputs)
        targets.refuse_foreign(self._real, names, earlier)


class LooseFiles:
    """For single files among the user's own, such as an index page. Only `ours` are replaced."""

    def __init__(
        self,
        folder: Path,
        expected: Collection[str],
        ours: Collection[str] = (),
        inputs: Iterable[Place] = (),
    ) -> None:
        self.path, self._inputs = folder, list(inputs)
        self._real = targets.usable_folder(folder)
        targets.refuse_inside_a_run(self._real)
        self._ours = {name for name in ours if targets.is_plain_file(self._real, name)}
        with _writing(folder):
            self._replaced_by(expected)

    def write(self, files: Mapping[str, bytes], last: str = "") -> None:
        """`last` names the file that must not appear before the others."""
        with _writing(self.path), _hidden_folder(self._real) as stage:
            replaced = self._replaced_by(files)
            write_files(stage, files)
            _flush(stage)
            _move_in(stage, self._real, replaced, last)

    def _replaced_by(self, names: Collection[str]) -> set[str]:
        replaced = self._ours.intersection(names)
        targets.refuse_inputs(self._real, replaced, self._inputs)
        targets.refuse_foreign(self._real, names, self._ours, through_links=True)
        return replaced


def write_files(stage: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (stage / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).write_bytes(data)


def files_in(folder: Path) -> dict[str, Path]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return dict(sorted((path.relative_to(folder).as_posix(), path) for path in paths))


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise targets.cannot_write(path, error) from None


@contextmanager
def _hidden_folder(parent: Path) -> Iterator[Path]:
    stage = _hidden(parent, PARTIAL)
    try:
        stage.mkdir(parents=True)
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _hidden(parent: Path, kind: str) -> Path:
    return parent / f".{kind}-{secrets.token_hex(4)}"


def _can_be_renamed(folder: Path) -> bool:
    in_use = os.path.ismount(folder) or Path.cwd().is_relative_to(folder)
    return not in_use and os.access(folder.parent, os.W_OK)


def _flush(stage: Path) -> None:
    for path in files_in(stage).values():
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def _swap(stage: Path, target: Path) -> None:
    shutil.copymode(target, stage)
    aside = target.rename(_hidden(target.parent, "replaced"))
    try:
        stage.rename(target)
    except BaseException:
        aside.rename(target)
        raise
    shutil.rmtree(aside)


def _move_in(stage: Path, target: Path, replaced: Collection[str], last: str) -> None:
    """Moves file by file, and rolls back on failure. `last` is removed first and added last."""
    aside = _hidden(target, "replaced")
    leaving = sorted(replaced, key=lambda name: name != last)
    coming = sorted(files_in(stage), key=lambda name: name == last)
    moves = [(target / name, aside / name) for name in leaving]
    moves += [(stage / name, target / name) for name in coming]
    done = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            shutil.move(destination, source)
        shutil.rmtree(aside, ignore_errors=True)
        raise
    shutil.rmtree(aside, ignore_errors=True)
    for name in leaving:
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # removes the folder only if it is now empty
                (target / parent).rmdir()
