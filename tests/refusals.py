"""Asserts on an input error by its code and its facts, so that its sentences can be reworded.

A fact is a regular expression for a file, a row, a value or a config key in the message.
"""

import re
from contextlib import contextmanager

import pytest

from evalpipe import InputError


@contextmanager
def refused(code, *facts):
    with pytest.raises(InputError) as caught:
        yield caught
    _assert_among(caught.value.problems, code, facts)


def assert_refused(done, code, *facts):
    """For the result of the `cli` and `run` fixtures."""
    assert done.status == 2, done.stdout + done.stderr
    _assert_among(done.problems, code, facts)


def _assert_among(problems, code, facts):
    texts = [str(problem) for problem in problems if problem.code == code]
    is_found = any(all(re.search(fact, text, re.DOTALL) for fact in facts) for text in texts)
    assert is_found, f"no {code} with {facts} in {[(p.code, str(p)) for p in problems]}"
