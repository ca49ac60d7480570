"""One signed and one unsigned run with every kind of file. Tests get copies to edit."""

import shutil

import numpy as np
import pytest
from PIL import Image

from tests.runs.folder.forging import PASSPHRASE, make_key

CONFIG = """\
task: segmentation
truth: truth
predictions: predicted
intervals: {resamples: 20}
criteria: [{metric: miou, min: 0.99}]
report: {logo: logo.svg, template: look, formats: [html, pdf, md, junit]}
"""


@pytest.fixture(scope="session")
def project(cli, tmp_path_factory):
    root, random = tmp_path_factory.mktemp("project"), np.random.default_rng(5)
    for side in ("truth", "predicted"):
        (root / side).mkdir()
        for name in ("a.png", "b.png"):
            Image.fromarray(random.integers(0, 2, (8, 8), np.uint8)).save(root / side / name)
    (root / "look").mkdir()
    (root / "look/style.css").write_text("h1 { color: teal }")
    (root / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    (root / "case.yaml").write_text(CONFIG)
    make_key(root / "lab.p12", "the lab")
    for name, flags in (("unsigned", ()), ("signed", ("--sign", root / "lab.p12"))):
        secret = {"EVALPIPE_SIGN_PASSPHRASE": PASSPHRASE}
        done = cli("run", root / "case.yaml", "--out", root / name, *flags, env=secret)
        assert done.status == 1, done.stderr
    return root


@pytest.fixture
def unsigned(project, tmp_path):
    return shutil.copytree(project / "unsigned", tmp_path / "unsigned")


@pytest.fixture
def signed(project, tmp_path):
    return shutil.copytree(project / "signed", tmp_path / "signed")
