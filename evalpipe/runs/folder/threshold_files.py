"""The thresholds that a run chose for each class, as files that `class_thresholds` reads."""

import json

from evalpipe.model.results import OperatingPoint, Results
from evalpipe.model.roles import FITTED_ON, FITTING_ROLES

THRESHOLDS = "thresholds"


def threshold_file(point: OperatingPoint) -> str:
    """Such as thresholds/precision_0.9.json or thresholds/best_f1.json."""
    return f"{THRESHOLDS}/{point.metric.rpartition('_at_')[2]}.json"


def threshold_files(results: Results) -> dict[str, bytes]:
    files, roles = {}, [role.key for role in FITTING_ROLES]
    digests = {source.role: source.sha256 for source in results.inputs if source.role in roles}
    for point in results.operating_points:
        if point.classes:
            by_class = {name: chosen.threshold for name, chosen in point.classes.items()}
            text = json.dumps({**by_class, FITTED_ON: digests}, ensure_ascii=False, indent=2)
            files[threshold_file(point)] = f"{text}\n".encode()
    return files
