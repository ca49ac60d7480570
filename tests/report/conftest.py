"""Reports that several tests read. Each is made once, when a test first asks for it."""

from functools import cache

import pytest

from tests.conftest import EXAMPLES


@pytest.fixture(scope="session")
def example(cli, tmp_path_factory):
    """The finished run of an example, such as `example("detection")`. Tests must not change it."""

    @cache
    def run(name):
        folder = tmp_path_factory.mktemp("example") / "run"
        flags = ("--set", "intervals.resamples=20", "--format", "html,md", "--out", folder)
        done = cli("run", EXAMPLES / f"{name}.yaml", *flags)
        done.folder = folder
        return done

    return run
