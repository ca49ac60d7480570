"""Puts the reports' fonts into the wheel, so that installing it does not bring matplotlib."""

import hashlib
import runpy
from importlib.util import find_spec
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Fonts(BuildHookInterface):
    def initialize(self, version, build_data):
        table = runpy.run_path(str(Path(self.root, "evalpipe/model/resources/font_sources.py")))
        for name, (package, folder) in table["SOURCES"].items():
            source = Path(find_spec(package).origin).parent / folder / name
            if hashlib.sha256(source.read_bytes()).hexdigest() != table["SHA256"][name]:
                raise ValueError(f"{name} in {package} does not have its pinned SHA-256.")
            build_data["force_include"][str(source)] = f"{table['CARRIED_IN']}/{name}"
