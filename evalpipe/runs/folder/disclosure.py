"""What a page or a PDF's attachments may disclose of a run folder.

A report is shared more widely than its folder, so it holds no absolute path. Its attachments hold
no id, group or path that its pages do not show.
"""

import hashlib
import re
from collections.abc import Callable
from itertools import takewhile
from typing import Any

import msgspec
import yaml
from msgspec.structs import replace

from evalpipe.config.addresses import WILDCARD
from evalpipe.config.paths import Tree, map_paths
from evalpipe.runs.folder.manifest import InputRecord, Manifest, encoded
from evalpipe.runs.folder.run_folder import CONFIG, MANIFEST, PDF, RESULTS, Folder

ELIDED = "…/"  # stands for the folders left out at the start of an absolute path
COPY_COMMAND = ["render"]

_ABSOLUTE = re.compile(r"([A-Za-z]:)?/")
_MOST_FOLDERS = 2


def public_manifest(run: Folder) -> Manifest:
    """For templates: without the command, the data root or the files within an input folder."""
    shorten = _path_shortener(run)
    inputs = [
        replace(without_file_names(record), path=record.path and shorten(record.path))
        for record in run.manifest.inputs
    ]
    return replace(run.manifest, command=[], data_root="", inputs=inputs)


def is_public(manifest: Manifest) -> bool:
    return not manifest.data_root


def without_file_names(record: InputRecord) -> InputRecord:
    """Files are often named by sample id. Of many shards, pages show the first and the last."""
    shards = record.shards
    shown = shards if len(shards) < 3 else [shards[0], "…", shards[-1]]
    return replace(record, files={}, shards=shown, unlisted=record.unlisted or bool(record.files))


def public_config(run: Folder, attached: bool = False) -> str:
    """The text of config.yaml. In an attachment, the logo and template are the folder's copies."""
    text = run.file(CONFIG).read_text(encoding="utf-8")
    stored = _stored_config(run)
    tree = map_paths(stored, _path_shortener(run))
    for key in ("logo", "template") if attached else ():
        if key in tree.get("report", ()):
            tree["report"][key] = getattr(run.manifest, key)
    if tree == stored:
        return text
    header = text.partition("\n")[0]
    body = yaml.safe_dump(
        tree, allow_unicode=True, sort_keys=False, default_flow_style=None, width=96
    )
    return f"{header}\n{body}"


def other_paths(run: Folder) -> list[str]:
    """The paths in the attached config that the table of inputs does not show."""
    shorten, tree = _path_shortener(run), _stored_config(run)
    shown = {record.shown for record in public_manifest(run).inputs}
    paths = map(shorten, _paths({key: tree[key] for key in tree if key != "report"}))
    return [path for path in dict.fromkeys(paths) if path not in shown]


def public_results(tree: Tree) -> Tree:
    """results.json without its lists of samples and of slices, which pages show only in part."""
    if "items" in tree:  # a suite's pages show every criterion, and it lists no samples
        return tree
    tree = tree | {"slices": {}}
    if diagnostics := tree.get("diagnostics"):
        kept = {key: part for key, part in diagnostics.items() if not _lists_samples(part)}
        if tables := kept.get("exhibits"):
            kept["exhibits"] = [table for table in tables if not _has_a_row_per_sample(table)]
        tree["diagnostics"] = kept
    if checks := tree.get("test_set"):
        tree["test_set"] = {key: part for key, part in checks.items() if key != "pairs"}
    if gaps := tree.get("gaps"):
        of_slices = ("values", "highest", "lowest")
        tree["gaps"] = [{key: gap[key] for key in gap if key not in of_slices} for gap in gaps]
    tree["criteria"] = [
        entry | {"slice": dict.fromkeys(entry["slice"], "…")} if entry.get("slice") else entry
        for entry in tree["criteria"]
    ]
    return tree


def attachments(run: Folder, is_copy: bool = False) -> dict[str, bytes]:
    """The files that verify the PDF by itself. A signed run's manifest is attached on signing."""
    results = run.file(RESULTS).read_bytes()
    stored = msgspec.json.decode(results)
    if (public := public_results(stored)) != stored:
        results = msgspec.json.format(msgspec.json.encode(public), indent=1) + b"\n"
    files = {RESULTS: results, CONFIG: public_config(run, attached=True).encode()}
    if is_copy or run.manifest.signer is None:
        command = COPY_COMMAND if is_copy else []
        manifest = replace(_attached_manifest(run), command=command, outputs={}, signer=None)
        files[MANIFEST] = encoded(manifest)
    return files


def signed_manifest(run: Folder) -> bytes:
    """It also holds the digest of the whole manifest, which a signature thereby covers."""
    outputs = run.manifest.outputs
    whole = replace(run.manifest, outputs=dict(sorted({**outputs, PDF: ""}.items())))
    digest = hashlib.sha256(encoded(whole)).hexdigest()
    return encoded(replace(_attached_manifest(run), outputs={**outputs, MANIFEST: digest}))


def _attached_manifest(run: Folder) -> Manifest:
    return replace(
        public_manifest(run), pictures={}, weakest_class_pictures=[], warnings=[], not_written=[]
    )


def _lists_samples(part: Any) -> bool:
    return isinstance(part, list) and any(isinstance(item, dict) and "id" in item for item in part)


def _has_a_row_per_sample(table: Tree) -> bool:
    return "id" in table["columns"] or table.get("chart") in ("scatter", "agreement")


def _stored_config(run: Folder) -> Tree:
    """The config with its paths as they are stored."""
    _ = run.config  # refuses a damaged or oversized file
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    tree: Tree = yaml.load(run.file(CONFIG).read_bytes(), loader)
    return tree


def _paths(config: Tree) -> list[str]:
    paths: list[str] = []
    map_paths(config, paths.append)
    return paths


def _path_shortener(run: Folder) -> Callable[[str], str]:
    """Keeps enough of an absolute path's end to tell the inputs apart and to find them again."""
    tree = _stored_config(run)
    paths = _paths({key: tree[key] for key in tree if key != "report"})
    levels = zip(*(_folders(path) for path in paths if _ABSOLUTE.match(path)), strict=False)
    common = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]

    def shorten(path: str) -> str:
        if not _ABSOLUTE.match(path):
            return path
        folders = _folders(path)
        start = max(len(common), len(folders) - _MOST_FOLDERS, 2)
        if folders[: len(common)] != common or not common:
            start = len(folders)
        return ELIDED + "/".join(path.split("/")[min(start, len(folders)) :])

    return shorten


def _folders(path: str) -> list[str]:
    """The parts above the file, archive or pattern."""
    parts = path.split("/")
    ends = (at for at, p in enumerate(parts) if WILDCARD.search(p) or p.lower().endswith(".zip"))
    return parts[: next(ends, len(parts) - 1)]
