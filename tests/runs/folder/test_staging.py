import errno
import os
import shutil
from pathlib import Path

import pytest

from evalpipe.runs.folder.staging import files_in
from tests.conftest import EXAMPLES
from tests.small_case import in_new_process, write_case

JSON = ("--format", "json")


def contents(folder):
    return {name: path.read_bytes() for name, path in files_in(Path(folder)).items()}


def test_the_default_folder_is_named_by_config_and_report_id(cli, write, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    config = write_case(write)
    assert [cli("run", config, *JSON).status for _ in range(2)] == [0, 0]
    first, second = sorted(Path("reports/case").iterdir())
    assert first.name.startswith("19700102T000000Z-") and second.name == f"{first.name}-2"


def test_a_name_cannot_lead_out_of_the_reports_folder(cli, write):
    assert cli("run", write_case(write, "name: ../../out\n"), *JSON).status == 0
    assert len(list(Path("reports").glob("*/*/manifest.json"))) == 1


def test_nothing_is_replaced_without_force_and_own_files_outlive_it(cli, write):
    config = write_case(write)
    cli("run", config, "--out", "out", "--format", "md")
    write("out/notes.txt", "mine")
    before = contents("out")
    assert cli("run", config, "--out", "out", *JSON).status == 2
    assert contents("out") == before
    assert cli("run", config, "--out", "out", "--force", *JSON).status == 0
    assert set(contents("out")) == set(before) - {"summary.md"}
    assert cli("verify", "out").status == 0


def test_a_full_disk_at_any_write_harms_no_earlier_run(cli, write, monkeypatch, tmp_path):
    config = write_case(write)
    cli("run", config, "--out", "runs/out", "--format", "md")
    before, write_bytes = contents("runs"), Path.write_bytes
    for failing in range(len(before)):
        calls = iter(range(len(before)))

        def limited(path, data, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return write_bytes(path, data)

        monkeypatch.setattr(Path, "write_bytes", limited)
        done = cli("run", config, "--out", "runs/out", "--force", "--format", "md")
        assert (done.status, "No space left" in done.stderr) == (3, True)
        assert contents("runs") == before


@pytest.mark.parametrize("at", ["pathlib.Path.write_bytes", "os.fsync", "pathlib.Path.rename"])
def test_a_killed_run_leaves_nothing_that_looks_finished(cli, write, at):
    config = write_case(write)
    cli("run", config, "--out", "runs/earlier", *JSON)
    before = contents("runs/earlier")
    die = f"import os, pathlib\n{at} = lambda *a: os._exit(137)"
    assert in_new_process("run", config, "--out", "runs/new", *JSON, before=die).returncode == 137
    assert [p.name for p in Path("runs").iterdir() if not p.name.startswith(".")] == ["earlier"]
    assert contents("runs/earlier") == before
    for left in Path("runs").glob(".*"):
        assert cli("verify", left).status == 2


def test_ctrl_c_cleans_up_without_a_traceback(write):
    interrupt = "import os, signal\nos.fsync = lambda _: signal.raise_signal(signal.SIGINT)"
    done = in_new_process("run", write_case(write), "--out", "runs/new", *JSON, before=interrupt)
    assert (done.returncode, done.stderr.strip()) == (130, "Interrupted.")
    assert list(Path("runs").iterdir()) == []


@pytest.mark.parametrize("task", ["multiclass", "detection", "segmentation"])
def test_results_are_the_same_bytes_on_any_threads_and_in_any_place(task):
    moved = shutil.copytree(EXAMPLES, "다른 곳")
    for jobs, root in ((1, EXAMPLES), (2, Path(moved))):
        flags = ("--jobs", jobs, "--out", jobs, "--set", "intervals.resamples=60", *JSON)
        assert in_new_process("run", root / f"{task}.yaml", *flags).returncode == 0
    assert Path("1/results.json").read_bytes() == Path("2/results.json").read_bytes()


def test_with_a_fixed_time_the_reports_are_the_same_bytes(write, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    for jobs in (1, 2):
        config = write_case(write, "report: {language: ko}\n", folder=f"place{jobs}")
        assert in_new_process("run", config, "--jobs", jobs, "--out", jobs).returncode == 0
    for name in ("report.pdf", "report.html"):
        assert Path("1", name).read_bytes() == Path("2", name).read_bytes()
