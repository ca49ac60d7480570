"""`sign`: signs a finished run, suite or plan after approval."""

import shutil
from dataclasses import replace
from pathlib import Path

import msgspec

from evalpipe.api.verify import Verification, verify_with
from evalpipe.api.writing import render_and_sign
from evalpipe.config.paths import for_display
from evalpipe.io.storage.store import Store
from evalpipe.model.errors import InputError
from evalpipe.parallel.executor import Executor
from evalpipe.runs.folder.run_folder import MANIFEST, PDF, Folder, open_folder
from evalpipe.runs.folder.signing import APPROVER, SigningKey, looks_signed
from evalpipe.runs.folder.staging import LooseFiles, OutputFolder
from evalpipe.runs.test_plan import PLAN_PDF, PLAN_YAML, is_plan, read_plan


def sign_folder(
    path: Path, key: SigningKey, data_root: Path | None, executor: Executor
) -> Verification:
    """Returns what `verify` found beforehand. Nothing is signed unless that is `ok`."""
    if is_plan(path):
        _sign_plan(path, key)
        return verify_with(path, data_root, executor)
    run = open_folder(path)
    _refuse_unsignable(run)
    target = OutputFolder(path, [MANIFEST], force=True, inputs=[key.path])
    if not (found := verify_with(path, data_root, executor)):
        return found
    with target.staged() as stage:
        for name in run.manifest.outputs:
            (stage / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(run.file(name), stage / name)
        manifest = msgspec.structs.replace(run.manifest, signer=key.signer)
        staged = replace(run, path=stage, manifest=manifest)
        if staged.changed_outputs() or open_folder(path).manifest != run.manifest:
            raise run.edited_error("the folder changed while it was being verified")
        # The PDF is laid out again, to name its signer and to attach the manifest with the digests.
        (stage / PDF).unlink()
        report = run.config.settings.report.model_copy(update={"formats": ["pdf"]})
        if lacking := render_and_sign(staged, report, key, role=APPROVER):
            raise lacking
    return found


def _refuse_unsignable(run: Folder) -> None:
    pdf, release = run.read(PDF), run.manifest.versions.get("evalpipe")
    if pdf is None:
        cause, fix = f"only the PDF is signed, and there is no {PDF}", "Run again with a PDF."
    elif run.manifest.signer or looks_signed(pdf):
        cause, fix = "this report is already signed", "To change it, issue an amended report."
    elif not run.is_of_this_release:
        cause = f"release {release} wrote this report, and only that release can lay it out again"
        fix = f"Sign it with release {release}, or run it again."
    else:
        return
    raise InputError(for_display(run.path), cause, fix, "invalid_run")


def _sign_plan(folder: Path, key: SigningKey) -> None:
    """Each party adds a signature. A run records the PDF's digest, so sign before running."""
    plan = read_plan(Store(), str((folder / PLAN_YAML).absolute()))
    if key.signer in plan.signers:
        cause = "this key has already signed the plan"
        raise InputError(for_display(folder), cause, "Nothing more is needed.", "invalid_run")
    signed = key.sign((folder / PLAN_PDF).read_bytes(), {}, f"{APPROVER} {len(plan.signers) + 1}")
    LooseFiles(folder, [PLAN_PDF], [PLAN_PDF], [key.path]).write({PLAN_PDF: signed})
