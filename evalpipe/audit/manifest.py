"""manifest.json: all about a run that depends on when, where and by what it was made."""

import hashlib
import json
import os
import platform
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from evalpipe.errors import InputError
from evalpipe.version import __version__

FORMAT_VERSION = 1


class InputRecord(msgspec.Struct, omit_defaults=True):
    role: str
    path: str | None  # from the data root; null for data in memory
    sha256: str
    files: dict[str, str] = {}  # for a folder: the digest of each file that was read


class Signer(msgspec.Struct):
    subject: str
    sha256: str  # of the certificate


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
    logo: str | None = None
    template: str | None = None
    signer: Signer | None = None
    warnings: list[str] = []  # from rendering, such as characters that no font has


def time_of_issue() -> datetime:
    stated = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(stated), UTC) if stated else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            "SOURCE_DATE_EPOCH", f"'{stated}' is not a time", "Give whole seconds since 1970."
        ) from None
    return moment.replace(microsecond=0)


def stamp(moment: datetime) -> str:
    return moment.strftime("%Y%m%dT%H%M%SZ")


def report_id(issued: datetime, results: bytes, declared: Mapping[str, str]) -> str:
    digest = hashlib.sha256(results + json.dumps(declared, sort_keys=True).encode())
    return f"{stamp(issued)}-{digest.hexdigest()[:8]}"


def versions(packages: Iterable[str]) -> dict[str, str]:
    from importlib.metadata import version

    own = {"evalpipe": __version__, "python": platform.python_version()}
    return own | {package: version(package) for package in packages}


def machine() -> str:
    return f"{platform.system()} {platform.machine()}"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
