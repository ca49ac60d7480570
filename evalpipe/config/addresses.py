"""An address is an absolute local path or a URL. It may point into a zip file or be a glob."""

import os
import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from evalpipe.model.errors import InputError

# One letter before the colon is a Windows drive.
_URL = re.compile(r"((?:\w+::)*[a-zA-Z][\w+.-]+)://([^/]*)(.*)", re.S)
WILDCARD = re.compile(r"[*?[]")
_SECRETS_FIX = (
    "Remove that part, because addresses are saved in the run folder. Put credentials in the "
    "environment, such as AWS_PROFILE."
)


def is_url(address: str) -> bool:
    return _URL.match(address) is not None


def checked_url(url: str) -> str:
    """The normalised URL. One that could hold a secret is refused without being printed."""
    match = _URL.match(url)
    assert match is not None
    protocol, host, path = match[1].lower(), match[2], match[3]
    # Azure writes container@account, and SFTP user@host.
    has_login = "@" in host and protocol not in ("abfs", "abfss", "az", "sftp", "ssh")
    if has_login or re.match(r"[^/]*:.*@", host + path) or re.search(r"\?.*=", host + path):
        raise InputError(
            f"{protocol}://…",
            "the address holds a login or a query string",
            _SECRETS_FIX,
            "invalid_setting",
        )
    if "::" in protocol + path:
        raise InputError(
            f"{protocol}://…",
            "chained URLs are not supported",
            "Write a path into an archive as s3://bucket/data.zip/labels.",
            "invalid_setting",
        )
    return f"{protocol}://{host}{posixpath.normpath(path).rstrip('/') if path else ''}"


def split(address: str) -> list[str]:
    """The parts, of which the first is the root: a drive, '' for `/`, or a protocol and host."""
    if match := _URL.match(address):
        return [f"{match[1]}://{match[2]}", *filter(None, match[3].split("/"))]
    first, *rest = address.replace(os.sep, "/").split("/")
    return [first, *filter(None, rest)]


def unsplit(parts: Sequence[str]) -> str:
    address = "/".join(parts)
    return address if is_url(address) else os.path.normpath(f"{address}/")


def join(address: str, name: str) -> str:
    """`name` is relative, with forward slashes, and may contain `..`."""
    if not name:
        return address
    if not is_url(address):
        return os.path.normpath(f"{address.rstrip('/')}/{name}")
    root, *parts = split(address)
    return root + posixpath.normpath("/" + "/".join([*parts, name])).rstrip("/")


def matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a split path fits a split glob pattern, in which `**` is any number of folders."""
    if not parts or not pattern:
        return not parts and not pattern
    if pattern[0] == "**":
        return any(matches(parts[skip:], pattern[1:] or ["*"]) for skip in range(len(parts)))
    fits = parts[0] == pattern[0] or fnmatchcase(parts[0], pattern[0])
    return fits and matches(parts[1:], pattern[1:])


def shared_start(paths: Sequence[Sequence[str]]) -> int:
    """How many leading parts all of them have in common."""
    columns = list(zip(*paths, strict=False))
    return next((i for i, parts in enumerate(columns) if len(set(parts)) > 1), len(columns))


def for_display(path: str | Path, start: Path | None = None) -> str:
    """The path relative to the working directory, if it is inside that directory."""
    if isinstance(path, str) and is_url(path):
        return path
    target, start = Path(path), start or Path.cwd()
    return str(target.relative_to(start) if target.is_relative_to(start) else target)
