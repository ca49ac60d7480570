"""A baseline that is the model itself meets any limit on their difference."""

from evalpipe.data.job import Job
from evalpipe.model.roles import PREDICTIONS
from evalpipe.runs.method import stated_reading


def review_baselines(job: Job) -> None:
    entries, models = job.store.entries, job.config.models
    model, reading = entries.get(PREDICTIONS), dict(stated_reading(models[PREDICTIONS]))
    for role, source in models.items():
        entry = entries.get(role)
        if role == PREDICTIONS or not (model and entry and entry.digests):
            continue
        if entry.sha256 == model.sha256 and dict(stated_reading(source)) == reading:
            # Two models may well give the same labels, but not in one file.
            is_one_file = entry.address is not None and entry.address == model.address
            job.findings.about(role).add("baseline_is_model", minor=not is_one_file)
