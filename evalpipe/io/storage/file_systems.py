"""The local disk, remote storage and zip archives behind one interface. Only `File` calls them."""

import os
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, Literal, Protocol

from evalpipe.config.addresses import for_display, is_url
from evalpipe.model import limits
from evalpipe.model.errors import InputError, MachineError, explaining, first_line, shorten

Kind = Literal["file", "folder"]
_ZIP = re.compile(r"\.zip(?=[/\\]|$)", re.I)
_REMOTE_BLOCK = 4 << 20
_CONNECT_SECONDS, _SILENCE_SECONDS = 30, 300  # a download may take any time while data arrives


class FileSystem(Protocol):
    def kind(self, path: str) -> Kind | None:
        """None if nothing exists at this path."""

    def children(self, path: str) -> list[str]:
        """The names directly within a folder."""

    def walk(self, path: str) -> list[str]:
        """The relative names of the files at any depth."""

    def open(self, path: str) -> AbstractContextManager[IO[bytes]]:
        """An error while reading within the block is also reported with the file's name."""


def is_hidden(name: str) -> bool:
    """Hidden files, and what archivers and Office leave behind."""
    return name.startswith((".", "__MACOSX", "~$"))


def expansion_limit(packed_bytes: int, least: int | None = None) -> int:
    return max(least or limits.EXPANDED_FILE_BYTES, limits.EXPANSION_RATIO * packed_bytes)


def expands_too_far(place: str, most: int) -> InputError:
    return InputError(
        place,
        f"it decompresses to more than the limit of {most:,} bytes",
        "If you trust it, unpack it and use the unpacked path.",
        "too_large",
    )


def locate(address: str, cache_key: str) -> tuple[FileSystem, str]:
    """The file system that holds an address, and the path within it."""
    for match in _ZIP.finditer(address):
        if archive := _archive_at(address[: match.end()], cache_key):
            return archive, address[match.end() :].replace(os.sep, "/").strip("/")
    return _outer_file_system(address, cache_key), address


def _outer_file_system(address: str, cache_key: str) -> "Disk | Remote":
    return _remote(address.partition("://")[0], cache_key) if is_url(address) else Disk()


@lru_cache(maxsize=8)
def _remote(protocol: str, cache_key: str) -> "Remote":
    return Remote(protocol)


@lru_cache(maxsize=16)
def _archive_at(address: str, cache_key: str) -> "Archive | None":
    outer = _outer_file_system(address, cache_key)
    return Archive(address, outer) if outer.kind(address) == "file" else None


class Disk:
    # Unlike Path's methods, those of os.path never raise.
    def kind(self, path: str) -> Kind | None:
        if os.path.isdir(path):  # noqa: PTH112
            return "folder"
        return "file" if os.path.exists(path) else None  # noqa: PTH110

    def children(self, path: str) -> list[str]:
        _, folders, files = next(os.walk(path), ("", [], []))
        return [*folders, *files]

    def walk(self, path: str) -> list[str]:
        def unreadable(error: OSError) -> None:
            raise InputError(
                for_display(error.filename),
                f"cannot list the folder ({error.strerror})",
                "Check that it is a folder and that you have permission to read it.",
                "unreadable_file",
            )

        names, seen = [], set()
        for parent, folders, files in os.walk(path, onerror=unreadable, followlinks=True):
            real = os.path.realpath(parent)
            folders[:] = sorted(folder for folder in folders if not is_hidden(folder))
            if real in seen:  # a link back into the tree
                folders.clear()
                continue
            seen.add(real)
            prefix = "".join(f"{part}/" for part in Path(parent).relative_to(path).parts)
            names += [prefix + name for name in files]
        return names

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        try:
            with open(path, "rb") as file:  # noqa: PTH123
                yield file
        except OSError as error:
            raise InputError(
                for_display(path),
                f"cannot read the file ({error.strerror})",
                "Check that it is a file and that you have permission to read it.",
                "unreadable_file",
            ) from None

    def for_zipfile(self, path: str) -> tuple[str, int]:
        return path, Path(path).stat().st_size


class Remote:
    """Any file system that fsspec knows. Each finds its own credentials in the environment."""

    def __init__(self, protocol: str) -> None:
        self.is_web = protocol in ("http", "https")
        try:
            import fsspec

            options = _web_options(fsspec.config.conf.get(protocol, {})) if self.is_web else {}
            self.system = fsspec.filesystem(protocol, skip_instance_cache=True, **options)
        except ImportError as error:
            raise MachineError(
                f"Reading {protocol}:// needs another package ({first_line(error)}).\n"
                "  Fix: Install evalpipe with its 'remote' extra, and that package if it is not "
                "fsspec or s3fs."
            ) from None
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{protocol}://…",
                f"this kind of address cannot be read ({first_line(error)})",
                "Use a local path, or a URL such as s3://bucket/key.",
                "unsupported_format",
            ) from None

    def kind(self, path: str) -> Kind | None:
        with self._translating_errors(path):
            try:
                info = self.system.info(path)
            except FileNotFoundError as error:
                if _underlying_error(error) is error:
                    return None
                raise
        # Some tools mark a folder with an empty object of the same name.
        is_marker = not self.is_web and info["type"] == "file" and info["size"] == 0
        return (
            "folder" if info["type"] == "directory" or (is_marker and self.walk(path)) else "file"
        )

    def children(self, path: str) -> list[str]:
        if self.is_web or self.kind(path) != "folder":  # a web page's links are not files
            return []
        with self._translating_errors(path):
            found = self._relative(path, self.system.ls(path, detail=False))
        return list({name.rstrip("/") for name in found})

    def walk(self, path: str) -> list[str]:
        with self._translating_errors(path):
            found = self._relative(path, self.system.find(path))
        return [name for name in found if not name.endswith("/")]  # those mark folders

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        # A web server need not serve ranges, so its files are streamed. It may label a .gz file
        # `Content-Encoding: gzip`, but the digest must be that of the bytes as they are stored.
        web = {"block_size": 0, "auto_decompress": not path.lower().endswith(".gz")}
        options = web if self.is_web else {}
        with self._translating_errors(path), self.system.open(path, "rb", **options) as file:
            yield file

    def for_zipfile(self, path: str) -> tuple[IO[bytes], int]:
        with self._translating_errors(path):
            file = self.system.open(path, "rb", block_size=_REMOTE_BLOCK, cache_type="blockcache")
            try:
                file.seek(-1, os.SEEK_END)
                file.read(1)
            except ValueError:  # the server states no size, or serves no ranges
                file.close()
                return self._downloaded(path)
        # Otherwise a lost connection would be reported as a damaged zip.
        file.read = self._translating_errors(path)(file.read)
        return file, file.size

    def _downloaded(self, path: str) -> tuple[IO[bytes], int]:
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (open for as long as the zip is)
        with self.open(path) as file:
            shutil.copyfileobj(file, copy)
        return copy, copy.tell()

    def _relative(self, folder: str, paths: list[str]) -> list[str]:
        start = len(self.system._strip_protocol(folder).rstrip("/")) + 1
        return [path[start:] for path in paths if path[start:]]

    @contextmanager
    def _translating_errors(self, path: str) -> Iterator[None]:
        try:
            yield
        except (InputError, MachineError):
            raise
        except Exception as error:  # each service's client has errors of its own
            cause = _underlying_error(error)
            if isinstance(cause, FileNotFoundError):
                raise InputError(
                    path, "the file does not exist", "Check the address.", "file_not_found"
                ) from None
            # The message of a redirect or a proxy may hold a token or a login.
            message = re.sub(r"(://)[^/\s]*@|\?\S*=\S*", r"\1", first_line(cause))
            if status := getattr(cause, "status", None):
                message = f"HTTP {status} {shorten(getattr(cause, 'message', ''))}".strip()
            raise MachineError(
                f"{path}: cannot read it ({message}).\n"
                "  Fix: Check the network, and the endpoint, proxy and credentials in the "
                "environment."
            ) from None


def _web_options(configured: dict[str, Any]) -> dict[str, Any]:
    """Defaults for HTTP, which the user's own fsspec settings override."""
    from aiohttp import ClientTimeout

    timeout = ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS, sock_read=_SILENCE_SECONDS)
    client = {"timeout": timeout, "trust_env": True, **configured.get("client_kwargs", {})}
    headers = {"Accept-Encoding": "identity", **configured.get("headers", {})}
    return {"client_kwargs": client, "headers": headers}


def _underlying_error(error: Exception) -> BaseException:
    """fsspec reports every failed HTTP request as FileNotFoundError, with the real cause."""
    cause = error.__cause__ if isinstance(error, FileNotFoundError) else None
    is_from_http = type(cause).__module__.startswith("aiohttp") or isinstance(cause, TimeoutError)
    return (
        cause if cause and is_from_http and getattr(cause, "status", 0) not in (404, 410) else error
    )


class Archive:
    """A zip, read in place: nothing is unpacked to disk."""

    def __init__(self, address: str, outer: Disk | Remote) -> None:
        import zipfile

        self.place = for_display(address)
        with self._translating_errors(self.place):
            file, size = outer.for_zipfile(address)
            self.zip = zipfile.ZipFile(file)
        self.files: dict[str, zipfile.ZipInfo] = {}
        self.folders: dict[str, set[str]] = {"": set()}
        for info in self.zip.infolist():
            name = _member_name(info.filename, is_marked_utf8=bool(info.flag_bits & 0x800))
            parts = [part for part in name.split("/") if part not in ("", ".")]
            for depth, part in enumerate(parts):
                self.folders.setdefault("/".join(parts[:depth]), set()).add(part)
            if name.endswith("/"):
                self.folders.setdefault("/".join(parts), set())
            elif self.files.setdefault("/".join(parts), info) is not info:
                raise InputError(
                    self.place,
                    f"it contains '{shorten(name)}' twice",
                    "Create the archive again.",
                    "duplicate",
                )
        most = expansion_limit(size, limits.EXPANDED_ARCHIVE_BYTES)
        if sum(info.file_size for info in self.files.values()) > most:
            raise expands_too_far(self.place, most)

    def kind(self, path: str) -> Kind | None:
        if _nfc(path) in self.folders:
            return "folder"
        return "file" if _nfc(path) in self.files else None

    def children(self, path: str) -> list[str]:
        return list(self.folders.get(_nfc(path), ()))

    def walk(self, path: str) -> list[str]:
        prefix = f"{_nfc(path)}/" if path else ""
        return [name.removeprefix(prefix) for name in self.files if name.startswith(prefix)]

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        place, info = f"{self.place}/{path}", self.files.get(_nfc(path))
        if info is None:
            raise InputError(
                place,
                "the archive contains no such file",
                "Check the path inside the archive.",
                "file_not_found",
            )
        if info.flag_bits & 1:
            raise InputError(
                place,
                "the file is encrypted",
                "Unpack it, or zip it without a password.",
                "unreadable_file",
            )
        # zipfile never reads past the declared size, so checking that is enough.
        if info.file_size > (most := expansion_limit(info.compress_size)):
            raise expands_too_far(place, most)
        with self._translating_errors(place), self.zip.open(info) as file:
            yield file

    def _translating_errors(self, place: str) -> AbstractContextManager[None]:
        """Each compression method has errors of its own."""
        fix = "Copy it again, or unpack it and use the unpacked path."
        return explaining(place, "this is not a readable zip archive", fix, Exception)


def _member_name(name: str, is_marked_utf8: bool) -> str:
    """macOS and Linux write unmarked UTF-8, Korean Windows cp949; zipfile assumes cp437."""
    for encoding in () if is_marked_utf8 or name.isascii() else ("utf-8", "cp949"):
        try:
            name = name.encode("cp437").decode(encoding)
            break
        except UnicodeError:
            continue
    return _nfc(name.replace("\\", "/"))


def _nfc(name: str) -> str:
    return unicodedata.normalize("NFC", name)
