"""What the user accepts of the doubts, and what the others do to a verdict."""

from msgspec.structs import replace

from evalpipe.data.job import Job
from evalpipe.model.checks import DOUBT_CODES
from evalpipe.model.errors import Problems, examples, nearest
from evalpipe.model.results import Results
from evalpipe.model.wording import reason_text, words


def accept_doubts(job: Job) -> None:
    """Gives each accepted doubt its reason. Call it once every doubt is raised."""
    accept, problems = job.config.accept, Problems()
    doubts = [finding for finding in job.findings.found if finding.doubt]
    for doubt in doubts:
        doubt.accepted = accept.get(doubt.code)
    idle = [code for code in accept if all(doubt.code != code for doubt in doubts)]
    for code in idle:
        if code in DOUBT_CODES:
            continue
        place = job.loaded.place("accept", code)
        if code in words("en", "findings"):
            problems.add(place, f"'{code}' is never a doubt", "Remove it: it stops no pass.")
        else:
            fix = nearest(code, sorted(DOUBT_CODES))
            problems.add(place, f"'{code}' is not the code of a doubt", fix)
    problems.raise_any()
    job.findings.add("accept_unused", len(idle), codes=examples(idle))


def without_doubtful_pass(results: Results) -> Results:
    """Each criterion keeps its own outcome."""
    if results.verdict != "pass" or not results.open_doubts:
        return results
    return replace(
        results,
        verdict="inconclusive",
        verdict_reason=reason_text("en", "open_doubts"),
        verdict_reason_code="open_doubts",
    )
