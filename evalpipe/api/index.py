"""The index of the runs that one command makes from several configs."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evalpipe.api.opening import open_config
from evalpipe.model.errors import InputError
from evalpipe.report.listings import INDEX, INDEX_MARK, IndexRow, index_page
from evalpipe.runs.folder.run_folder import RunFolder
from evalpipe.runs.folder.staging import LooseFiles
from evalpipe.runs.folder.targets import (
    Place,
    input_paths,
    is_plain_file,
    refuse_inside_inputs,
    usable_folder,
)


class Index:
    """Create it before any run, so that an unusable folder is refused at once."""

    def __init__(self, out: Path, configs: Sequence[Path], overrides: Sequence[str]) -> None:
        self._out = out
        self._rows: list[IndexRow] = []
        self.folders: dict[Path, RunFolder] = {}
        inputs: list[Place] = [*configs]
        for config in configs:
            with suppress(InputError):  # a bad config is reported in its turn
                inputs += input_paths(open_config(config, overrides))
        # Our own index lists only the latest command's runs, so it is replaced freely.
        folder = usable_folder(out)
        is_ours = is_plain_file(folder, INDEX) and INDEX_MARK in (out / INDEX).read_bytes()
        self._file = LooseFiles(out, [INDEX], [INDEX] if is_ours else [], inputs)
        refuse_inside_inputs(folder, [INDEX], inputs)

    def add(self, config: Path, status: int, error: BaseException | None) -> None:
        message = None if error is None else str(error)
        self._rows.append(IndexRow(str(config), status, self.folders.pop(config, None), message))

    def write(self) -> Path:
        self._file.write({INDEX: index_page(self._out, self._rows)})
        return self._out / INDEX
