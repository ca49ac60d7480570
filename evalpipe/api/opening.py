"""Opens a config, including one stored in a run folder, without any slow imports."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evalpipe.config.accept import check_accept
from evalpipe.config.loading import LoadedConfig, load
from evalpipe.runs.folder.run_folder import CONFIG, MANIFEST, RunFolder

ConfigLike = str | os.PathLike[str] | Mapping[str, Any]


def open_config(
    config: ConfigLike, overrides: Sequence[str] = (), awaits_batches: bool = False
) -> LoadedConfig:
    loaded = _load(config, overrides, awaits_batches)
    check_accept(loaded)  # not on loading, since a stored run must open whatever it accepted
    return loaded


def _load(config: ConfigLike, overrides: Sequence[str], awaits_batches: bool) -> LoadedConfig:
    if isinstance(config, Mapping):
        return load(config, overrides, None, awaits_batches)
    path = Path(config)
    if path.name == CONFIG and (path.parent / MANIFEST).is_file() and not awaits_batches:
        return RunFolder.open(path.parent).load_config(overrides)
    return load(path, overrides, None, awaits_batches)
