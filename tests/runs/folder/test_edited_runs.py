"""Whatever is done to a run folder, `verify` names it or says that it did not check it."""

import json
import random
import shutil
from importlib.metadata import version
from pathlib import Path

import msgspec
import polars as pl
import pytest

import evalpipe
from evalpipe.report import outputs
from evalpipe.runs.folder.manifest import Manifest, encoded
from evalpipe.runs.folder.run_folder import RunFolder
from evalpipe.runs.folder.staging import files_in
from tests.api.test_verify import edit
from tests.runs.folder.forging import cover_up, edit_json
from tests.small_case import write_case

pytestmark = pytest.mark.usefixtures("cached_pdfs")


def differences(folder):
    return "\n".join(evalpipe.verify(folder).differences)


def test_the_last_lines_say_what_was_checked(cli, signed, unsigned):
    def last_lines(folder):
        done = cli("verify", folder, "--quiet")
        assert (done.status, "Verdict: fail" in done.stdout) == (0, True)
        return done.stdout.partition("\nVerified.\nChecked that ")[2].split("Did not check", 1)

    proved, not_proved = last_lines(unsigned)
    for name in ("results.json", "report.html", "report.pdf", "tables/", "junit.xml"):
        assert name in proved
    assert "who issued" in not_proved and "own template" in not_proved

    proved, not_proved = last_lines(signed)
    assert "the lab" in proved and "covers every file" in proved and "who issued" not in not_proved


def _changed(data, chance):
    """Another digit in place of one, so that most files still parse."""
    at = chance.choice([i for i, byte in enumerate(data) if chr(byte) in "123456789"] or [0])
    return data[:at] + (b"2" if data[at : at + 1] == b"1" else b"1") + data[at + 1 :]


@pytest.mark.parametrize("kind", ["signed", "unsigned"])
def test_every_file_in_turn_is_edited_and_then_removed(project, kind, monkeypatch):
    # Most edits change the pages, and laying those out again would prove nothing more.
    own = (project / kind / "report.pdf").read_bytes()
    monkeypatch.setattr(outputs, "start_pdf", lambda *_: lambda: (own, []))
    chance, names = random.Random(11), list(files_in(project / kind))
    assert {name.partition("/")[0] for name in names} >= {
        "branding", "evidence", "pictures", "tables", "report.html", "report.pdf", "junit.xml",
    }  # fmt: skip
    excused = set()
    for name in names:
        for removed in (False, True) if name != "manifest.json" else (False,):
            folder = shutil.copytree(project / kind, Path("copy"))
            if removed:
                (folder / name).unlink()
            else:
                (folder / name).write_bytes(_changed((folder / name).read_bytes(), chance))
            if name != "manifest.json":
                cover_up(folder)
            found = evalpipe.verify(folder)
            if not any(name in line for line in found.differences + found.unchecked):
                told = " ".join([*found.notes, *found.not_proved])
                assert name in told or (name.startswith("branding/") and "branding/" in told), name
                excused.add(name)
            shutil.rmtree(folder)
    if kind == "signed":
        assert not excused
    assert not [n for n in excused if n.startswith(("tables", "pictures", "summary", "junit"))]
    assert "report.html" not in excused


@pytest.mark.parametrize("line", ["redone", "deleted"])
def test_a_fail_turned_into_a_pass(unsigned, line):
    words = {
        "report.html": (b">Fail<", b">Pass<"),
        "tables/criteria.csv": (b"fail", b"pass"),
        "junit.xml": (b'failures="1"', b'failures="0"'),
        "summary.md": (b"Fail", b"Pass"),
    }
    for name, (old, new) in words.items():
        edit(unsigned / name, old, new)
    cells = unsigned / "evidence/cells.parquet"
    pl.read_parquet(cells).with_columns(predicted="truth").write_parquet(cells)
    cover_up(unsigned)
    if line == "deleted":
        for name in (*words, "evidence/cells.parquet"):
            edit_json(unsigned / "manifest.json", lambda m, name=name: m["outputs"].pop(name))
    told = differences(unsigned)
    assert [name for name in words if f"{name} is not what results.json gives" not in told] == []
    assert "evidence/cells.parquet differs from the recomputed table in 'predicted'" in told


def test_pages_are_compared_without_the_inputs(unsigned):
    edit(unsigned / "summary.md", b"Fail", b"Pass")
    cover_up(unsigned)
    found = evalpipe.verify(unsigned, data_root="nowhere")
    assert found.unchecked and found.differences == ["summary.md is not what results.json gives"]


@pytest.mark.parametrize(
    ("field", "value"),
    [("name", "other"), ("machine", "Cray"), ("command", ["x"]), ("signer", None)],
)
def test_the_manifest_of_a_signed_run_is_signed_too(cli, signed, field, value):
    tree = json.loads((signed / "manifest.json").read_bytes()) | {field: value}
    (signed / "manifest.json").write_bytes(encoded(msgspec.convert(tree, Manifest)))
    # The PDF does not disclose the command, so only a digest covers it.
    told = " is not the text that" if field == "command" else f": `{field}` is not what"
    assert f"manifest.json{told} was signed" in differences(signed)
    assert cli("render", signed, "--format", "html").status == 2


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda m: m.update(name="other"), "`name` does not match config.yaml"),
        (lambda m: m.update(issued="yesterday"), "`issued` is not a time"),
        (lambda m: m.update(issued=m["issued"].replace("Z", "+09:00")), "`issued` is not a time"),
        (lambda m: m.update(logo="branding/logo.png"), "branding/logo.png"),
        (lambda m: m.update(template="."), "`template` does not match config.yaml"),
        (lambda m: m["inputs"].pop(), "`inputs` does not match results.json"),
    ],
)
def test_a_manifest_that_contradicts_its_run_is_not_verified_or_rendered(
    cli, run, write, change, told
):
    folder = run(write_case(write)).folder
    edit_json(folder / "manifest.json", change)
    assert told in differences(folder)
    done = cli("render", folder)
    assert (done.status, told in done.stderr) == (2, True)


def test_a_missing_logo_is_named_by_render(cli, unsigned):
    (unsigned / "branding/logo.svg").unlink()
    for _ in ("with its line in the manifest", "without"):
        done = cli("render", unsigned)
        assert (done.status, "branding/logo.svg" in done.stderr) == (2, True)
        cover_up(unsigned)


def test_a_reworded_warning_is_a_difference(run, write):
    folder = run(write_case(write)).folder
    edit_json(folder / "results.json", lambda r: r["findings"][0].update(message="All is well."))
    cover_up(folder)
    assert "message is recorded as 'All is well.'" in differences(folder)


def test_a_foreign_file_is_named_and_fails_nothing_unless_the_manifest_claims_it(cli, run, write):
    folder = run(write_case(write)).folder
    (folder / "evidence/approval.txt").write_text("approved")
    done = cli("verify", folder, "--quiet")
    assert (done.status, "evidence/approval.txt was not written by" in done.stdout) == (0, True)
    edit_json(
        folder / "manifest.json", lambda m: m["outputs"].update({"evidence/approval.txt": ""})
    )
    cover_up(folder)
    assert "approval.txt is in manifest.json, but this run writes no such" in differences(folder)


@pytest.mark.parametrize("damage", ["denied", "a folder", "a loop", "not JSON", "another shape"])
def test_unreadable_results_give_a_clear_answer(cli, run, write, monkeypatch, damage):
    folder = run(write_case(write)).folder
    results, open_file = folder / "results.json", Path.open

    def denying(path, *arguments, **options):  # file modes do not stop root
        if path.name == results.name:
            raise PermissionError(13, "Permission denied")
        return open_file(path, *arguments, **options)

    if damage == "denied":
        monkeypatch.setattr(Path, "open", denying)
    else:
        results.unlink()
        {
            "a folder": results.mkdir,
            "a loop": lambda: results.symlink_to(results.name),
            "not JSON": lambda: results.write_bytes(b"\xff{"),
            "another shape": lambda: results.write_bytes(b"[]"),
        }[damage]()
    for command, status in ((("verify",), 1), (("render",), 2), (("compare", folder), 2)):
        done = cli(*command, folder)
        assert (done.status, "results.json" in done.stdout + done.stderr) == (status, True)


def test_the_manifest_names_the_readers_and_the_tasks_packages(unsigned):
    versions = RunFolder.open(unsigned).manifest.versions
    for package in ("numpy", "polars", "pillow", "msgspec", "fastexcel", "pycocotools", "scipy"):
        assert versions[package] == version(package)
    assert not {"pytest", "typer", "scikit-learn"} & versions.keys()
