import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT


def call(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, **options)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_runs_and_verifies_a_suite(tmp_path, monkeypatch, route):
    # pip would compile all of NumPy and matplotlib in each build environment, which uses neither.
    monkeypatch.setenv("PIP_COMPILE", "false")
    source = tmp_path / "source"
    for name in ("evalpipe", "templates", "configs", "licenses"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if route == "wheel":
        call(sys.executable, "-m", "build", "--outdir", "dist", source)
        [requirement] = Path("dist").glob("*.whl")
    else:
        git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
            call(*git, *step)
        requirement = f"git+{source.as_uri()}"
    install = (sys.executable, "-m", "pip", "install", "--compile", "--no-deps")
    call(*install, "--target", "site", requirement)
    source.rename(tmp_path / "gone")

    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = "from evalpipe.model.resources.files import TEMPLATES; print(TEMPLATES)"
    assert (
        str(tmp_path / "site") in call(sys.executable, "-c", where, env=environment).stdout.decode()
    )
    font = "from evalpipe.model.resources.fonts import korean_font; print(korean_font())"
    assert (
        str(tmp_path / "site") in call(sys.executable, "-c", font, env=environment).stdout.decode()
    )
    evalpipe = (sys.executable, "-m", "evalpipe")
    assert b"cityscapes" in call(*evalpipe, "benchmarks", env=environment).stdout
    call(*evalpipe, "init", env=environment)
    Path("suite.yaml").write_text("items: {first: evalpipe.yaml, second: evalpipe.yaml}\n")
    call(*evalpipe, "run", "suite.yaml", "--out", "run", env=environment)
    assert Path("run/report.pdf").read_bytes().startswith(b"%PDF")
    assert Path("run/items/second/results.json").is_file()
    call(*evalpipe, "verify", "run", env=environment)
