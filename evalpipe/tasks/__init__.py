"""Tasks turn inputs into evidence and name its metrics. A new task is a Study and a row here."""

from importlib import import_module

from evalpipe.tasks.study import Study

# By module name, so that a run imports only its own task.
_STUDIES = {
    "binary": ("classification", "ClassificationStudy"),
    "multiclass": ("classification", "ClassificationStudy"),
    "detection": ("detection", "DetectionStudy"),
    "instance_segmentation": ("detection", "DetectionStudy"),
    "segmentation": ("segmentation", "SegmentationStudy"),
}


def study_class(task: str) -> type[Study]:
    package, name = _STUDIES[task]
    found: type[Study] = getattr(import_module(f"evalpipe.tasks.{package}.study"), name)
    return found
