"""`accept`: the user's reasons why a doubt does not apply."""

from collections.abc import Mapping

from evalpipe.config.loading import LoadedConfig
from evalpipe.config.values import as_keyword
from evalpipe.model.checks import CHECKS, DOUBT_CODES, current_code
from evalpipe.model.errors import Problems, nearest
from evalpipe.model.results import Finding

_FEWEST_WORDS = 2


def accept_key(finding: Finding) -> str:
    """The key that accepts this doubt: its code, after any baseline's name and a slash."""
    code = current_code(finding.code)
    return code if finding.baseline is None else f"{finding.baseline}/{code}"


def accepted_reasons(accept: Mapping[str, str]) -> dict[str, str]:
    """The reasons by `accept_key`. A reason that is too short, in an old run, accepts nothing."""
    return {"".join(_parts(key)): reason for key, reason in accept.items() if _has_words(reason)}


def check_accept(loaded: LoadedConfig) -> None:
    problems, baselines = Problems(), list(loaded.settings.baselines)
    for key, reason in loaded.settings.accept.items():
        place, (baseline, slash, code) = loaded.place("accept", key), _parts(key)
        if code not in CHECKS:
            fix = nearest(code, sorted(DOUBT_CODES), "Copy the code from the doubt's message.")
            problems.add(place, f"'{code}' is not the code of a doubt", fix, "invalid_setting")
        elif code not in DOUBT_CODES:
            problems.add(
                place,
                f"'{code}' is never a doubt",
                "Remove it, because it never blocks a pass.",
                "invalid_setting",
            )
        elif slash and baseline not in baselines:
            fix = nearest(baseline, baselines) if baselines else f"Write `{code}` alone."
            problems.add(place, f"'{baseline}' is not a baseline", fix, "invalid_setting")
        elif not _has_words(reason):
            fix = "Explain in at least two words why the numbers are right. The report prints it."
            problems.add(place, f"'{reason}' is too short to be a reason", fix, "invalid_setting")
    problems.raise_any()


def _parts(key: str) -> tuple[str, str, str]:
    baseline, slash, code = key.rpartition("/")
    return baseline.strip(), slash, current_code(str(as_keyword(code.strip())))


def _has_words(reason: str) -> bool:
    return sum(any(map(str.isalpha, word)) for word in reason.split()) >= _FEWEST_WORDS
