"""Keeps what was read of an input, for further runs on the same one."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any, TypeVar

from evalpipe.io.storage.store import Entry, Store
from evalpipe.model.results import Finding
from evalpipe.model.roles import Role

Content = TypeVar("Content")


@dataclass
class _Reading:
    content: Any
    entries: dict[Role, Entry]
    findings: list[Finding]
    columns: dict[Role, dict[str, str]]  # each entry's, before a run named more


class Memo:
    """For runs that follow each other in one thread, and name the same input in these roles."""

    def __init__(self, *roles: Role) -> None:
        self._roles = roles
        self._readings: dict[Role, _Reading] = {}

    def read(self, store: Store, role: Role, reader: Callable[[], Content]) -> Content:
        """What `reader` gives, with the store left as if it had run. The copy is shallow."""
        if role not in self._roles:
            return reader()
        found = store.findings.found
        if (reading := self._readings.get(role)) is None:
            opened, noted = set(store.entries), len(found)
            content = reader()
            entries = {key: entry for key, entry in store.entries.items() if key not in opened}
            columns = {key: dict(entry.columns) for key, entry in entries.items()}
            reading = self._readings[role] = _Reading(content, entries, found[noted:], columns)
        else:
            found += reading.findings
            for key, entry in reading.entries.items():
                entry.findings = store.findings.about(key)
                entry.columns = dict(reading.columns[key])
                store.entries[key] = entry
        again: Content = copy(reading.content)
        return again
