"""`verify`: checks a run's files and signatures, hashes its inputs again, and recomputes."""

import os
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from evalpipe.api.remaking import Recomputed, check_outputs
from evalpipe.config.paths import for_display
from evalpipe.data.job import Job
from evalpipe.model.errors import InputError, examples, shorten
from evalpipe.parallel.executor import Executor
from evalpipe.runs.evaluation import Evaluation
from evalpipe.runs.folder.manifest import FORMAT_VERSION, Manifest, encoded
from evalpipe.runs.folder.run_folder import CONFIG, MANIFEST, PDF, RESULTS, RunFolder
from evalpipe.runs.folder.staging import write_files
from evalpipe.runs.verify import input_checks, output_checks, pdf_checks, release_1_0_0
from evalpipe.runs.verify.attachments import read_attachments
from evalpipe.runs.verify.corrections import CORRECTIONS, Signs
from evalpipe.runs.verify.differences import compare_results
from evalpipe.runs.verify.verification import Verification
from evalpipe.version import __version__

__all__ = ["Verification", "verify", "verify_with"]


def verify(
    run_dir: str | os.PathLike[str], *, data_root: str | os.PathLike[str] | None = None
) -> Verification:
    """Check a run folder, or a report's PDF alone.

    `data_root` is where its inputs now lie, if they have moved.
    """
    return verify_with(Path(run_dir), None if data_root is None else Path(data_root), Executor())


def verify_with(path: Path, data_root: Path | None, executor: Executor) -> Verification:
    if os.path.isfile(path):  # noqa: PTH113 (never raises)
        return _verify_pdf(path, data_root, executor)
    run, found = RunFolder.open(path), Verification()
    audit = _Audit(run, input_checks.InputSearch(run, path, data_root), executor, found)
    output_checks.check_digests(run, found)
    has_inputs = audit.search.check_recorded(found)
    is_readable = audit.check_record()
    sealed = pdf_checks.check_pdf_of(run, audit.claims_1_0_0, found)
    if is_readable:
        recomputed = audit.recompute(has_inputs)
        check_outputs(run, recomputed, audit.by_1_0_0, sealed, found)
    if not sealed:
        found.not_proved.append(
            f"the time, command, machine, versions and paths in {MANIFEST}, which no signature "
            "covers"
        )
    if run.manifest.signer is None:
        found.not_proved.append(f"who issued the run, and what {CONFIG} declares")
    return found


def _verify_pdf(path: Path, data_root: Path | None, executor: Executor) -> Verification:
    """The attachments stand in for the run folder. Only a signed PDF holds a manifest."""
    shown, found = for_display(path), Verification()
    try:
        pdf = path.read_bytes()
    except OSError as error:
        raise InputError(shown, f"cannot be read ({error.strerror})", "Check the file.") from None
    attached = read_attachments(pdf, pdf_checks.ATTACHED) or {}
    if not {RESULTS, CONFIG} <= attached.keys():
        raise InputError(
            shown,
            f"this is neither a run folder nor a PDF with one {RESULTS} and {CONFIG} attached",
            f"Name a run folder, or the {PDF} that evalpipe wrote; printing drops attachments.",
        )
    has_manifest = MANIFEST in attached
    stand_in = Manifest(FORMAT_VERSION, "", "", "", [], str(path.absolute().parent), {}, "", [])
    with tempfile.TemporaryDirectory(prefix="evalpipe-attachments-") as folder:
        write_files(Path(folder), {MANIFEST: encoded(stand_in)} | attached)
        run = RunFolder.open(Path(folder))
        signed = pdf_checks.check_signatures(pdf, shown, run.manifest.signer, found)
        search = input_checks.InputSearch(run, path.absolute().parent, data_root)
        audit = _Audit(run, search, executor, found, has_manifest)
        has_inputs = search.check_recorded(found)
        if audit.check_record():
            audit.recompute(has_inputs)
    if signed:
        found.not_proved.append(
            "the pages are the signer's, but were not compared with the results"
        )
    else:
        found.not_proved += ["the pages were not compared with the results", "who issued the PDF"]
    found.not_proved.append("the run's other files")
    return found


@dataclass
class _Audit:
    """The checks of the record itself, which a folder and a lone PDF share."""

    run: RunFolder
    search: input_checks.InputSearch
    executor: Executor
    found: Verification
    has_manifest: bool = True
    by_1_0_0: bool = False

    @property
    def release(self) -> str:
        return self.run.manifest.versions.get("evalpipe", "none")

    @property
    def claims_1_0_0(self) -> bool:
        return self.release == release_1_0_0.VERSION

    @cached_property
    def recorded(self) -> dict[str, Any]:
        tree: dict[str, Any] = msgspec.json.decode(self.run.read(RESULTS) or b"")
        return tree

    def check_record(self) -> bool:
        """False if there is no record that this release can judge."""
        run, found = self.run, self.found
        if _numbers(self.release) > _numbers(__version__):
            found.unchecked.append(
                f"{MANIFEST} names release {shorten(self.release)}, and this is {__version__}, "
                "which does not know what that writes: upgrade evalpipe"
            )
            return False
        try:
            assert run.results  # raises if it is missing or damaged
            config = run.config.to_dict()
        except InputError as error:
            found.unchecked.append(f"the results could not be recomputed: {_one_line(error)}")
            return False
        if self.claims_1_0_0 or not self.has_manifest:
            later = release_1_0_0.later_additions(self.recorded, config)
            self.by_1_0_0 = not later
            if later and self.has_manifest:
                found.differences.append(
                    f"{MANIFEST} names release 1.0.0, which did not write {examples(later)}"
                )
        elif self.release != __version__:
            found.differences.append(
                f"{MANIFEST} names release '{shorten(self.release)}', which never existed"
            )
        if self.has_manifest:
            contradictions = list(run.contradictions())
            found.differences += contradictions
            if not contradictions:
                found.confirmed.append(
                    f"the report id {run.manifest.report_id} fits the results and declarations"
                )
        return True

    def recompute(self, has_inputs: bool) -> Recomputed | None:
        run, found = self.run, self.found
        if not has_inputs:
            found.unchecked.append("the results were not recomputed, since inputs are missing")
            return None
        job, recomputed, refusal = None, None, ""
        try:
            job = Job(self.search.config(self._intervals_version()), self.executor)
            evaluation = Evaluation.prepare(job)
            recomputed = Recomputed(evaluation, evaluation.record())
        except InputError as error:
            refusal = _one_line(error)
            found.unchecked.append(f"the results could not be recomputed: {refusal}")
        if job is None:
            return None
        if self.has_manifest:
            input_checks.check_files_read(run, job.store, found)
        elif recomputed:
            input_checks.check_inputs_of_results(run, job.store, found)
        untouched, before = not found.differences, len(found.differences)
        if recomputed:
            compare_results(self.recorded, recomputed.results.to_dict(), self.by_1_0_0, found)
        differs = recomputed is None or len(found.differences) > before
        if self.by_1_0_0 and untouched and differs:
            self._name_corrections(job, refusal)
        return recomputed

    def _intervals_version(self) -> int | None:
        if self.by_1_0_0:
            return release_1_0_0.INTERVALS_VERSION
        intervals = self.run.results.method.intervals
        return intervals.version if intervals else None

    def _name_corrections(self, job: Job, refusal: str) -> None:
        entries = job.store.used()
        files = [name or entry.name for entry in entries for name in entry.digests]
        files += [name for entry in job.store.entries.values() for name in entry.consulted]
        results = self.run.results
        protocols = {results.method.settings.get("protocol", ""), *results.protocols}
        signs = Signs(
            job.config.task,
            {finding.code for finding in job.findings.found},
            {entry.format for entry in entries if entry.format},
            {PurePosixPath(name).suffix.lower() for name in files},
            protocols,
            refusal,
        )
        self.found.notes += [
            f"1.0.0 misread inputs like these, which may be why: see the correction '{c.name}' in "
            "docs/upgrading.md, and make the run again"
            for c in CORRECTIONS
            if c.applies(signs)
        ]


def _numbers(release: str) -> tuple[int, ...]:
    with suppress(ValueError):
        if match := re.match(r"(\d+)\.(\d+)\.(\d+)", release):
            return tuple(map(int, match.groups()))
    return ()


def _one_line(error: InputError) -> str:
    return " ".join(f"{p.place}: {p.cause}. {p.fix}" for p in error.problems[:3])
