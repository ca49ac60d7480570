"""The data.yaml of an Ultralytics or Roboflow data set, and where its paths lead."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from evalpipe.config.addresses import is_url, join, split, unsplit
from evalpipe.config.yaml_text import parse_yaml
from evalpipe.io.formats.boxes.fields import as_number
from evalpipe.io.formats.labels import Numbering, check_class_count, plain_numbers, tidy, whole
from evalpipe.io.storage.files import File
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, examples, repeated

_SPLITS = {"val": ("val", "validation", "valid"), "valid": ("valid", "val")}
_USUAL_SPLITS = ("val", "validation", "valid", "test", "minival", "train")
# `download` may hold a script, which is never run.
KNOWN_KEYS = {
    *_USUAL_SPLITS, "path", "names", "nc", "kpt_shape", "kpt_names", "kpt_oks_sigmas", "flip_idx",
    "channels", "download", "roboflow", "yaml_file",
}  # fmt: skip
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


@dataclass
class DataYaml:
    entry: Entry
    tree: dict[str, Any]

    @classmethod
    def of(cls, entry: Entry) -> "DataYaml":
        tree = parse_yaml(entry.text(), entry.place()).tree
        if not isinstance(tree, dict) or not (tree.get("names") or tree.get("nc")):
            raise InputError(
                entry.place(),
                "a YAML file is read as an Ultralytics data set, but this has no `names`",
                "Name the data.yaml that the model was trained with.",
            )
        return cls(entry, tree)

    def splits_present(self) -> list[str]:
        return [key for key in _USUAL_SPLITS if self.tree.get(key) and None not in self._found(key)]

    def classes(self) -> Numbering:
        names, count = self.tree.get("names"), self.tree.get("nc")
        if not names:
            check_class_count(size := whole(tidy(count)) or 0, self.entry.place())
            names = [str(i) for i in range(size)]
        listed = Numbering.in_tree(names)
        if listed is None or not listed.names:
            raise self._error("`names` is neither a list nor a mapping from number to name")
        if count is not None and whole(tidy(count)) != len(names):
            raise self._error(f"`nc` is {count}, but there are {len(names)} `names`")
        if twice := repeated(listed.names):
            raise self._error(f"`names` repeats {examples(twice)}")
        return Numbering(listed.names, plain_numbers(listed.values)).in_order_of_value()

    def keypoint_shape(self) -> list[int] | None:
        if (stated := self.tree.get("kpt_shape")) is None:
            return None
        numbers = [whole(tidy(n)) or 0 for n in stated] if isinstance(stated, list) else []
        if len(numbers) != 2 or not 0 < numbers[0] < 10**6 or numbers[1] not in (2, 3):
            raise self._error("`kpt_shape` is not [keypoints, 2 or 3]")
        return numbers

    def sigmas(self, count: int) -> list[float] | None:
        if (stated := self.tree.get("kpt_oks_sigmas")) is None:
            return None
        sigmas = [as_number(sigma) or 0 for sigma in stated] if isinstance(stated, list) else []
        if len(sigmas) != count or not all(1e-6 <= sigma <= 1 for sigma in sigmas):
            raise self._error(f"`kpt_oks_sigmas` is not {count} numbers above 0 and up to 1")
        return sigmas

    def split(self, name: str) -> list[File]:
        """Its folders of images and its lists of images."""
        key = next((k for k in _SPLITS.get(name, (name,)) if self.tree.get(k)), None)
        found = self._found(key) if key else [None]
        if None in found:
            cause = f"it has no split `{name}`"
            fix = "Put the data beside this file, or give its folder under `path`."
            if key:
                cause = f"its `{key}` is {examples(self._values(key))}, which was not found"
            if key and (root := self.tree.get("path")):
                cause += f" in its `path`, '{root}'"
                fix = "Correct `path`. If the data lies beside this file, write `path: .`."
            if present := self.splits_present():
                fix = f"Set `split` on `truth` to one of {examples(present)}."
            raise InputError(self.entry.place(), cause, fix)
        return [file for file in found if file]

    def listed_photos(self, listing: Entry) -> list[str]:
        """The addresses of the images in a text file."""
        folders: dict[str, File | None] = {}
        photos = []
        for line in listing.lines():
            folder, _, name = line.replace("\\", "/").rpartition("/")
            if folder not in folders:
                folders[folder] = self._find(folder or ".", listing.file().child(".."))
            if (found := folders[folder]) is None:
                raise InputError(
                    listing.place(), f"the folder of '{line}' was not found", "Mend the path."
                )
            photos.append(join(found.address, name))
        return photos

    def _values(self, key: str) -> list[str]:
        value = self.tree[key]
        return [str(item) for item in (value if isinstance(value, list) else [value])]

    def _found(self, key: str) -> list[File | None]:
        return [self._find(value.replace("\\", "/")) for value in self._values(key)]

    def _find(self, path: str, *first: File) -> File | None:
        """Labels that were handed over without their images will do too."""
        files = list(self._candidates(path, first))
        with_labels = (f for f in files if File(labels_of(f.address), f.cache_key).exists())
        return next((file for file in files if file.exists()), None) or next(with_labels, None)

    def _candidates(self, path: str, first: Iterable[File]) -> Iterator[File]:
        """Paths are often those of the machine that trained, so their ends are tried as well."""
        home = self.entry.file().child("..")
        if _ABSOLUTE.match(path) or is_url(path):
            yield from _places(home, path)
            return
        stated = str(self.tree.get("path") or "").replace("\\", "/")
        # Roboflow writes ../valid/images for a folder that lies beside data.yaml.
        forms = [path, path.removeprefix("../")]
        # The files beside data.yaml may be another data set than the one that `path` names.
        for root in (*first, *(_places(home, stated) if stated else [home])):
            yield from map(root.child, reversed(forms) if "roboflow" in self.tree else forms)

    def _error(self, cause: str) -> InputError:
        return InputError(self.entry.place(), cause, "Mend it.")


def labels_of(address: str) -> str:
    """The last folder named `images` becomes `labels`. Without one, labels lie with the images."""
    parts = split(address)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return unsplit(parts)


def _places(home: File, path: str) -> Iterator[File]:
    """A path as written, then each end of it near data.yaml. A URL is never followed."""
    if not is_url(path) and not _ABSOLUTE.match(path):
        yield home.child(path)
    elif not is_url(path) and not is_url(home.address):
        yield File(unsplit(split(path)), home.cache_key)
    parts = [part for part in path.split("/") if part not in ("", ".", "..")]
    for start in range(len(parts)):
        yield from (folder.child("/".join(parts[start:])) for folder in (home, home.child("..")))
