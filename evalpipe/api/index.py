"""The index of the runs that one command makes from several configs."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from evalpipe.api.opening import open_any
from evalpipe.config.loading import LoadedConfig
from evalpipe.config.report import Report
from evalpipe.config.suite import LoadedSuite, Slot
from evalpipe.model.errors import InputError
from evalpipe.model.results import SCHEMA_VERSION
from evalpipe.model.results.suite import ItemResults, RunError, SuiteResults
from evalpipe.report.overview import INDEX, INDEX_MARK, Overview, index_page, link_to
from evalpipe.runs.collection import Failure, Run
from evalpipe.runs.folder.run_folder import RunFolder, SuiteFolder
from evalpipe.runs.folder.staging import LooseFiles
from evalpipe.runs.folder.targets import (
    Place,
    input_paths,
    is_plain_file,
    refuse_inside_inputs,
    usable_folder,
)
from evalpipe.runs.summary import summarise


class Index:
    """Create it before any run, so that an unusable folder is refused at once."""

    LINK = f"../../{INDEX}"  # from a run folder, which is <name>/<report id>

    def __init__(self, out: Path, configs: Sequence[Path], overrides: Sequence[str]) -> None:
        self._out = out
        self._items: dict[str, ItemResults] = {}
        self._links: dict[str, str] = {}
        self._looks: dict[str, Report] = {}
        self._anonymized: dict[Path, LoadedConfig] = {}  # their errors may quote ids
        inputs: list[Place] = [*configs]
        for config in configs:
            with suppress(InputError):  # a bad config is reported in its turn
                loaded = open_any(config, overrides)
                inputs += input_paths(loaded)
                runs = loaded.items.values() if isinstance(loaded, LoadedSuite) else [loaded]
                if hidden := [run for run in runs if run.settings.report.anonymize]:
                    self._anonymized[config] = hidden[0]
        # Our own index lists only the latest command's runs, so it is replaced freely.
        folder = usable_folder(out)
        is_ours = is_plain_file(folder, INDEX) and INDEX_MARK in (out / INDEX).read_bytes()
        self._file = LooseFiles(out, [INDEX], [INDEX] if is_ours else [], inputs)
        refuse_inside_inputs(folder, [INDEX], inputs)

    def add(self, folder: RunFolder | SuiteFolder) -> None:
        name, config = folder.manifest.name, folder.config
        if isinstance(folder, SuiteFolder):
            items = {f"{name}: {key}": item for key, item in folder.results.items.items()}
        else:
            items = summarise({Slot(name): Run.stored_in(folder, name)}).items
        for key, item in items.items():
            key = self._add(key, item)
            self._links[key], self._looks[key] = link_to(folder, self._out), config.settings.report

    def add_error(self, config: Path, error: BaseException) -> None:
        failure = Failure("", [RunError("failed", str(error))])
        if isinstance(error, InputError):
            failure = Failure.of(error.problems, self._anonymized.get(config))
        self._add(str(config), summarise({Slot(""): failure}).items[""])

    def _add(self, name: str, item: ItemResults) -> str:
        names = chain([name], (f"{name} ({number})" for number in count(2)))
        name = next(name for name in names if name not in self._items)
        self._items[name] = item
        return name

    def write(self) -> Path:
        language = next((look.language for look in self._looks.values()), "en")
        results = SuiteResults(SCHEMA_VERSION, None, self._items)
        page = index_page(Overview(results, language, self._links, self._looks, "run"))
        self._file.write({INDEX: page})
        return self._out / INDEX
