"""No model draws every pixel right, so files that equal the truth's are the truth's."""

from evalpipe.data.job import Job
from evalpipe.model.roles import TRUTH


def doubt_copies_of_truth(job: Job) -> None:
    truth = job.store.entries[TRUTH]
    for role in job.config.models:
        entry = job.store.entries[role]
        if entry.address is not None and entry.digests and entry.sha256 == truth.sha256:
            job.findings.about(role).add("maps_are_truth")
