"""For `verify`: makes a run's outputs again, and compares them with those in its folder."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from evalpipe.api.issuing import evidence_tables, picture_files
from evalpipe.model.errors import InputError, first_line
from evalpipe.model.results import Results
from evalpipe.runs.evaluation import Evaluation
from evalpipe.runs.folder.manifest import installed
from evalpipe.runs.folder.run_folder import (
    EVIDENCE,
    HTML,
    MANIFEST,
    PDF,
    PICTURES,
    REPORT_FILES,
    RESULTS,
    RunFolder,
)
from evalpipe.runs.folder.threshold_files import threshold_files
from evalpipe.runs.verify import output_checks, release_1_0_0
from evalpipe.runs.verify.verification import Verification

_TABLES = "tables"
_FONT_DATA = re.compile(rb"url\(data:font/\w+;base64,[\w+/=]*\)")


@dataclass
class Recomputed:
    evaluation: Evaluation
    results: Results


def check_outputs(
    run: RunFolder, recomputed: Recomputed | None, by_1_0_0: bool, sealed: bool, found: Verification
) -> None:
    """`sealed` says that a signature covers every file."""
    thresholds = threshold_files(run.results)
    unlike = output_checks.differing(run, thresholds)
    found.differences += [f"{name} is not what {RESULTS} gives" for name in unlike]
    made = list(thresholds)
    unknown: list[str] = []  # folders whose files could not be foretold
    if recomputed is None:
        unknown += [EVIDENCE, PICTURES]
    else:
        made += _check_evidence(run, recomputed, by_1_0_0, found)
        _check_pictures(run, recomputed, by_1_0_0, found)
    pages = _list_pages_of_1_0_0(run, found) if by_1_0_0 else _check_pages(run, found)
    if pages is None:
        unknown.append(_TABLES)
    output_checks.check_listing(run, [*made, *(pages or ())], unknown, by_1_0_0, found)
    if PDF in run.manifest.outputs and not by_1_0_0 and not sealed:
        found.not_proved.append(f"the pages of {PDF} were not compared")
    branding = [name for name in run.manifest.outputs if name.startswith("branding/")]
    if branding and not sealed:
        found.not_proved.append(f"{_named(branding)} were not compared with their originals")
    if run.manifest.template:
        found.not_proved.append("that the run's own template shows the results faithfully")


def _check_evidence(
    run: RunFolder, recomputed: Recomputed, by_1_0_0: bool, found: Verification
) -> list[str]:
    tables = evidence_tables(recomputed.evaluation)
    if by_1_0_0:
        known = release_1_0_0.EVIDENCE_TABLES
        tables = {name: t for name, t in tables.items() if PurePosixPath(name).stem in known}
    output_checks.check_evidence(run, tables, by_1_0_0, found)
    return list(tables)


def _check_pictures(
    run: RunFolder, recomputed: Recomputed, by_1_0_0: bool, found: Verification
) -> None:
    try:
        files, by_sample = picture_files(recomputed.evaluation, recomputed.results)
    except InputError:
        found.not_proved.append(f"{PICTURES}/ was not compared, since `images` was not found")
        return
    unlike = output_checks.differing(run, files)
    if by_sample != run.manifest.pictures:
        unlike.append(f"the list of pictures in {MANIFEST}")
    if unlike and (by_1_0_0 or _has_other_libraries(run)):
        found.not_proved.append(f"{PICTURES}/ was not compared, since other software drew it")
    elif unlike:
        found.differences += [f"{name} is not what the inputs give" for name in unlike]
    elif files:
        found.confirmed.append(f"the {len(files)} pictures are those that the inputs give")


def _list_pages_of_1_0_0(run: RunFolder, found: Verification) -> list[str]:
    formats = run.config.settings.report.formats
    tables = []
    if {"html", "pdf"} & set(formats):
        tables = release_1_0_0.csv_files(run.results.to_dict())
    pages = [name for name in REPORT_FILES.values() if name in run.manifest.outputs]
    if pages or tables:
        found.not_proved.append(
            f"the pages were not compared, since release 1.0.0 made them ({_named(pages + tables)})"
        )
    return tables


def _check_pages(run: RunFolder, found: Verification) -> list[str] | None:
    """They are made from the recorded results, so no input is needed. None if that fails."""
    from evalpipe.report.outputs import Look, render

    report = run.config.settings.report
    # A PDF's bytes depend on the machine's Pango, so it is not made again. Its tables are.
    formats = {"html" if kind == "pdf" else kind for kind in report.formats} - {"json"}
    if not formats:
        return []
    try:
        files = render(run, sorted(formats), Look(report.language)).files
    except Exception as error:  # an edited record can break a report in any way
        found.unchecked.append(f"the pages could not be made again ({first_line(error)})")
        return None
    if "html" not in report.formats:
        files.pop(HTML, None)
    unlike = output_checks.differing(run, files)
    if HTML in unlike and _has_other_libraries(run):
        ours, theirs = (_FONT_DATA.sub(b"", page) for page in (files[HTML], run.read(HTML) or b""))
        if ours == theirs:
            unlike.remove(HTML)
            found.not_proved.append(f"the fonts in {HTML}, which other software embedded")
    found.differences += [f"{name} is not what {RESULTS} gives" for name in unlike]
    if not unlike:
        found.confirmed.append(f"making {_named(list(files))} again gives the same")
        found.proved.append(f"the results give {_named(list(files))}")
    return list(files)


def _has_other_libraries(run: RunFolder) -> bool:
    libraries = run.manifest.versions.keys() - {"evalpipe", "python", ""}
    now = {name: installed(name) for name in libraries}
    return any(version not in (None, run.manifest.versions[name]) for name, version in now.items())


def _named(files: list[str]) -> str:
    """Those within a folder are named by the folder."""
    return ", ".join(dict.fromkeys("".join(name.partition("/")[:2]) for name in files))
