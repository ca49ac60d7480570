"""manifest.json: when, where and with what software a run was made, and its files' digests."""

import hashlib
import json
import os
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import msgspec

from evalpipe.model.errors import InputError, among_shards
from evalpipe.version import __version__

FORMAT_VERSION = 1

_TOOL_EXTRAS = re.compile(r"""extra == ['"](dev|bench|all|sign)['"]""")
# These only serve the terminal or the PDF. Any other dependency could affect a number.
_NOT_RECORDED = {"evalpipe", "pypdf", "rich", "typer", "typing-extensions", "weasyprint"}


class InputRecord(msgspec.Struct, omit_defaults=True):
    role: str
    path: str | None  # relative to the data root; null for data in memory
    sha256: str
    files: dict[str, str] = {}  # for a folder: the digest of each file that was read
    shards: list[str] = []  # the files that a pattern or a list selected in that folder
    unlisted: bool = False  # `files` is withheld, so only `sha256` covers the folder

    @property
    def shown(self) -> str | None:
        return self.path and among_shards(self.path, self.shards)


class Signer(msgspec.Struct):
    subject: str
    sha256: str  # of the certificate


class Change(msgspec.Struct):
    kind: str  # such as metric, input or setting
    item: str  # of a suite
    name: str
    before: str | int | float | None
    after: str | int | float | None


class Amendment(msgspec.Struct):
    changes: list[Change]  # those that the report lists
    total: int


class NotApplied(msgspec.Struct):
    """A suite's shared criterion, and the items that did not take it."""

    metric: str
    baseline: str | None
    items: list[str]


class Manifest(msgspec.Struct):
    format_version: int
    report_id: str
    name: str
    issued: str
    command: list[str]
    data_root: str
    versions: dict[str, str]
    machine: str
    inputs: list[InputRecord]
    outputs: dict[str, str] = {}
    pictures: dict[str, dict[str, str]] = {}  # sample id to {panel: file}
    weakest_class_pictures: list[str] = []  # those of `pictures` that were chosen for that class
    has_photographs: bool = False  # whether the config or the truth named a folder of them
    logo: str | None = None
    template: str | None = None
    signer: Signer | None = None
    warnings: list[str] = []  # from rendering, such as characters that no font has
    not_written: list[str] = []  # requested files that this machine could not produce
    is_suite: bool = False
    listed_in: str | None = None  # a relative link to the suite's report or the index
    amendment: Amendment | None = None  # from the folder of the report that this one replaces
    # The stored config gives each item only the criteria that it took.
    criteria_not_applied: list[NotApplied] | msgspec.UnsetType = msgspec.UNSET


def this_release() -> str:
    return __version__


def encoded(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n"


def time_of_issue() -> datetime:
    stated = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(stated), UTC) if stated else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            "SOURCE_DATE_EPOCH",
            f"'{stated}' is not a valid time",
            "Set it to whole seconds since 1970.",
            "invalid_setting",
        ) from None
    return moment.replace(microsecond=0)


def stamp(moment: datetime) -> str:
    return moment.strftime("%Y%m%dT%H%M%SZ")


def time_text(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def report_id(issued: datetime, results: bytes, declared: Mapping[str, object]) -> str:
    digest = hashlib.sha256(results + json.dumps(declared, sort_keys=True).encode())
    return f"{stamp(issued)}-{digest.hexdigest()[:8]}"


def versions(packages: Iterable[str]) -> dict[str, str]:
    """The versions of these packages and of evalpipe's installed dependencies.

    Dependencies are read from the package metadata. The imported modules would be a poor guide,
    because workers import some of them and one process may make several runs.
    """
    from importlib.metadata import PackageNotFoundError, requires

    declared = set()
    with suppress(PackageNotFoundError):
        lines = [line for line in requires("evalpipe") or () if not _TOOL_EXTRAS.search(line)]
        declared = {re.split(r"[^\w.-]", line)[0].lower() for line in lines} - _NOT_RECORDED
    found = {name: installed(name) for name in sorted({*packages, *declared})}
    own = {"evalpipe": __version__, "python": platform.python_version()}
    return own | {name: version for name, version in found.items() if version}


@cache
def installed(package: str) -> str | None:
    from importlib.metadata import PackageNotFoundError, distribution

    try:
        found = distribution(package)
    except PackageNotFoundError:
        return None
    # `found.version` parses the package's whole README, which every run would wait for.
    stated = re.search(r"^Version: (\S+)", found.read_text("METADATA") or "", re.MULTILINE)
    return stated[1] if stated else found.version


def machine() -> str:
    return f"{platform.system()} {platform.machine()}"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
