"""No command replaces a file that it reads, or that evalpipe did not write."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

import evalpipe
from tests.io.test_storage import png
from tests.runs.folder.forging import edit_json
from tests.runs.folder.test_staging import JSON, contents
from tests.small_case import write_case


@pytest.fixture
def config(write):
    return write_case(write)


@pytest.fixture
def no_work(monkeypatch):
    """From this call on, any scoring ends with exit status 4."""
    where = "evalpipe.runs.evaluation.Evaluation.prepare"
    return lambda: monkeypatch.setattr(where, lambda job: 1 / 0)


def test_a_run_into_its_own_project_loses_nothing(cli, write, no_work):
    write("results.json", [{"id": "a", "score": 0.9}, {"id": "b", "score": 0.1}])
    write("truth.csv", "id,label\na,1\nb,0\n")
    write("config.yaml", "{task: binary, truth: truth.csv, predictions: results.json}")
    write("summary.md", "my notes")
    before = contents(".")
    no_work()
    done = cli("run", "config.yaml", "--out", ".", "--force", "--format", "md")
    assert (done.status, contents(".")) == (2, before)
    assert "'config.yaml', 'results.json', 'summary.md'" in done.stderr


@pytest.mark.parametrize("name", ["report.html", "tables/metrics.csv", "tables", "manifest.json"])
def test_force_replaces_no_file_that_a_manifest_does_not_list(cli, write, config, no_work, name):
    cli("run", config, "--out", "out", *JSON)
    write(f"out/{name}", "mine")
    before = contents("out")
    no_work()
    done = cli("run", config, "--out", "out", "--force", "--format", "html")
    assert (done.status, contents("out")) == (2, before)


@pytest.mark.parametrize("way", ["config", "extends", "truth", "link", "pattern"])
def test_force_replaces_no_input_though_a_manifest_lists_it(cli, write, config, way):
    cli("run", config, "--out", "project/out", *JSON)
    Path("link.parquet").symlink_to("project/out/evidence/samples.parquet")
    own = ("--set", "truth=project/data/truth.csv", "--set", "predictions=project/data/scores.csv")
    column = ("--set", "truth.columns.label=truth")
    arguments = {
        "config": ("project/out/config.yaml",),
        "extends": (write("child.yaml", "extends: project/out/config.yaml"), *own),
        "truth": (config, "--set", "truth=project/out/evidence/samples.parquet", *column),
        "link": (config, "--set", "truth=link.parquet", *column),
        "pattern": (config, "--set", "truth=project/out/evidence/sam*.parquet", *column),
    }[way]
    before = contents("project")
    done = cli("run", *arguments, "--out", "project/out", "--force", *JSON)
    assert (done.status, contents("project")) == (2, before)
    assert done.codes == ["unsafe_output"]


def test_links_and_empty_folders_outlive_force(cli, config):
    cli("run", config, "--out", "out", *JSON)
    Path("out/empty/too").mkdir(parents=True)
    Path("out/data").symlink_to(config.parent / "data")
    Path("out/dangling").symlink_to("nowhere")
    assert cli("run", config, "--out", "out", "--force", *JSON).status == 0
    assert Path("out/empty/too").is_dir() and Path("out/dangling").is_symlink()
    assert Path("out/data/truth.csv").is_file()


def test_nothing_is_written_or_removed_through_a_link_or_an_edited_manifest(cli, config):
    cli("run", config, "--out", "out", *JSON)
    manifest = json.loads(Path("out/manifest.json").read_bytes())
    manifest["outputs"] |= {"../project/case.yaml": "0", str(config.parent / "data/truth.csv"): "0"}
    Path("out/manifest.json").write_text(json.dumps(manifest))
    before = contents("project")
    assert cli("run", config, "--out", "out", "--force", *JSON).status == 0
    assert contents("project") == before

    Path("out/evidence").rename("kept")
    Path("out/evidence").symlink_to("../kept")
    assert cli("run", config, "--out", "out", "--force", *JSON).status == 2
    assert Path("out/evidence").is_symlink() and Path("kept/samples.parquet").is_file()


def test_a_failure_among_the_users_files_restores_the_earlier_run(cli, write, config, monkeypatch):
    cli("run", config, "--out", "out", *JSON)
    write("out/notes.txt", "mine")
    before, move = contents("out"), shutil.move
    for failing in range(2 * (len(before) - 1)):
        calls = iter(range(100))

        def limited(source, destination, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return move(source, destination)

        monkeypatch.setattr(shutil, "move", limited)
        done = cli("run", config, "--out", "out", "--force", "--set", "threshold=0.3", *JSON)
        assert (done.status, contents("out")) == (3, before)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("render", "run", "--format", "md"), "summary.md"),
        (("compare", "run", "run"), "leaderboard.csv"),
    ],
)
def test_render_and_compare_replace_only_their_own_files(cli, write, config, command, name):
    cli("run", config, "--out", "run", *JSON)
    mine = write(f"mine/{name}", "mine")
    assert (cli(*command, "--out", "mine", "--force").status, mine.read_text()) == (2, "mine")
    assert cli(*command, "--out", "ours").status == 0
    assert cli(*command, "--out", "ours").status == 2
    notes = write("ours/notes.txt", "mine")
    assert (cli(*command, "--out", "ours", "--force").status, notes.read_text()) == (0, "mine")
    assert cli(*command, "--out", "run", "--force").codes == ["unsafe_output"]


def test_init_keeps_a_copy_of_every_edit(cli):
    cli("init")
    config = Path("evalpipe.yaml")
    original = config.read_text()
    for edit in ("# first\n", "# second\n", ""):
        config.write_text(original + edit)
        assert cli("init", "--force").status == 0
    copies = [path.read_text() for path in sorted(Path().glob("*.bak*"))]
    assert copies == [original + "# first\n", original + "# second\n"]


@pytest.mark.parametrize("signed_by", ["evalpipe", "another tool"])
def test_force_never_replaces_a_signed_report(cli, config, no_work, signed_by):
    cli("run", config, "--out", "out", *JSON)
    if signed_by == "evalpipe":
        change = {"signer": {"subject": "the lab", "sha256": "0" * 64}}
    else:
        change = {"outputs": {"report.pdf": "0" * 64}}
        Path("out/report.pdf").write_bytes(b"%PDF-1.7 /ByteRange [0 1 2 3]")
    edit_json(Path("out/manifest.json"), lambda manifest: manifest.update(change))
    before = contents("out")
    no_work()
    done = cli("run", config, "--out", "out", "--force", *JSON)
    assert (done.status, "signed report" in done.stderr, contents("out")) == (2, True, before)


def test_force_leaves_no_file_of_the_earlier_command(cli, write, config):
    cli("run", config, "--out", "run", *JSON)
    commands = [
        ("render", "run", "--format", "md,junit"),
        ("render", "run", "--format", "md"),
        ("explore", "run"),
        ("compare", "run", "run"),
        ("run", config, *JSON),
    ]
    write("out/notes.txt", "mine")
    for number, command in enumerate(commands):
        assert cli(*command, "--out", "out", "--force").status == 0
        assert cli(*command, "--out", f"fresh{number}").status == 0
        assert set(contents("out")) == {"notes.txt", *contents(f"fresh{number}")}


@pytest.fixture
def maps(cli, write):
    for name in ("truth/a.png", "pred/a.png", "deep/1/a.png"):
        write(name, png(0, 1, "truth" in name))
    config = write("maps.yaml", "{task: segmentation, truth: truth, predictions: pred}")
    cli("run", config, "--out", "run", *JSON, "--set", "intervals=false")
    return config


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("pred/out", "part of 'pred'"),
        ("truth", "part of 'truth'"),
        ("link/new/out", "part of 'pred'"),
        ("run/new/out", "finished run folder"),
    ],
)
def test_no_command_writes_inside_an_input_or_an_issued_run(cli, maps, no_work, out, cause):
    Path("link").symlink_to("pred")
    before = contents(".")
    no_work()
    for command in [
        ("run", maps),
        ("run", maps, maps),
        ("render", "run"),
        ("explore", "run"),
        ("compare", "run", "run"),
        ("sweep", maps, "pred"),
    ]:
        done = cli(*command, "--out", out, "--force")
        assert (done.status, cause in done.stderr) == (2, True), command
    assert contents(".") == before


@pytest.mark.parametrize(
    ("pattern", "out", "status"),
    [("pre*", "pre-report", 2), ("deep/**/*.png", "deep/out", 2), ("deep/**/a.png", "deep/out", 0)],
)
def test_output_may_not_match_an_input_pattern(cli, maps, pattern, out, status):
    flags = ("--set", f"predictions={pattern}", "--set", "intervals=false")
    # The HTML report comes with pictures, which are PNG files.
    assert cli("run", maps, "--out", out, "--format", "html", *flags).status == status
    assert Path(out).exists() == (status == 0)


def test_the_default_folder_and_init_stay_out_of_an_issued_run(cli, maps, monkeypatch):
    monkeypatch.chdir("run")
    before = contents(".")
    assert [cli("run", maps).status, cli("init").status, contents(".")] == [2, 2, before]


@pytest.mark.parametrize(
    "out", ["s3://bucket/run", "x" * 300, f"new/{'가' * 100}", "loop", "loop/run", "file/run"]
)
def test_what_cannot_be_a_local_folder_is_refused_before_any_work(cli, write, config, no_work, out):
    cli("run", config, "--out", "run", *JSON)
    Path("loop").symlink_to("loop")
    write("file", "")
    before = sorted(Path().iterdir())
    no_work()
    commands = [
        ("run", config),
        ("run", config, config),
        ("render", "run"),
        ("compare", "run", "run"),
    ]
    assert [cli(*command, "--out", out).status for command in commands] == [2] * 4
    with pytest.raises(evalpipe.InputError):
        evalpipe.evaluate(config, out=out)
    assert sorted(Path().iterdir()) == before
