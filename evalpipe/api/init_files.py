"""Puts the files of `init` into the working directory, among the user's own."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from evalpipe.api.schema import SCHEMA_FILE, schema_text
from evalpipe.model.errors import InputError, MachineError, examples
from evalpipe.runs.folder.staging import LooseFiles
from evalpipe.runs.folder.targets import Place, unused

CONFIG_FILE = "evalpipe.yaml"

_REPLACEABLE = (CONFIG_FILE, SCHEMA_FILE)


def refuse_existing(names: Iterable[str], force: bool) -> None:
    existing = [name for name in names if os.path.lexists(name)]
    if existing and not force:
        raise InputError(
            existing[0],
            f"init would replace {examples(existing)}",
            "Run it in another folder, or add --force. The old files are then kept as .bak.",
        )


def write_project(files: Mapping[str, bytes], force: bool, inputs: Iterable[Place] = ()) -> None:
    """The config is written last, once every file that it names exists."""
    files = {**files, SCHEMA_FILE: schema_text("config").encode()}
    try:
        new = {n: data for n, data in files.items() if n == CONFIG_FILE or _content(n) != data}
        here = LooseFiles(Path(), new, ours=_REPLACEABLE, inputs=inputs)
        refuse_existing(new, force)
        for name in new.keys() & _REPLACEABLE:
            if (old := _content(name)) and old != new[name]:
                new[unused(Path(f"{name}.bak")).name] = old
        here.write(new, last=CONFIG_FILE)
    except (OSError, MachineError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            CONFIG_FILE,
            f"cannot write the file ({cause})",
            "Run `evalpipe init` in a folder that you may write to.",
        ) from None


def _content(name: str) -> bytes | None:
    return Path(name).read_bytes() if Path(name).is_file() else None
