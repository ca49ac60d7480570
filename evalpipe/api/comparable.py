"""Whether finished runs were judged on the same truth, by the same method.

Every recorded setting counts, and so does every config key that is tagged as method, unless it is
named here. So a new key sets runs apart until someone shows that it need not.
"""

from collections.abc import Sequence

from evalpipe.config.paths import for_display
from evalpipe.config.resolved import method_texts, resolve
from evalpipe.config.tags import METHOD
from evalpipe.model.errors import Problems, shorten
from evalpipe.model.results import Input, Results
from evalpipe.model.roles import IMAGES
from evalpipe.runs.folder.run_folder import RunFolder

# How a model's own file is read does not change what it is judged on.
_OF_THE_MODEL = {"predictions", "scores", "predicted_boxes", "on_missing"}
_ONLY_PAIR_ROWS = (".columns", ".columns.id", ".suffix")
# The record has these as they were used, whether or not the config states them.
_RECORDED_AS = dict.fromkeys(
    ("truth.box_format", "truth.normalized", "truth.angle_unit", "truth.angle_direction"),
    "truth_boxes",
)
# A run may leave these out and still read the same labels. Stored evidence shows whether it did.
_MAY_BE_IMPLIED = {"colors", "truth.palette", "truth.separator", "truth.sheet", "truth.split"}
_NUMBERING, _PHOTOS, _UNSET = "numbering of classes", "images (SHA-256)", "not set"
_MOST_DIFFERENCES = 3


def refuse_unlike(runs: Sequence[RunFolder]) -> None:
    problems, ours = Problems(), _basis(runs[0])
    have_evidence = all(run.evidence_files() for run in runs)
    for run in () if have_evidence else filter(_lacks_samples, runs):
        problems.add(
            for_display(run.path),
            "it left out samples that had no prediction, and without every run's evidence "
            "nothing shows that the others left out the same",
            "Make the runs with `diagnostics: true`, or name those samples under `exclude`.",
        )
    for run in runs[1:]:
        theirs = _basis(run)
        one_sided = ours.keys() ^ theirs.keys()
        # Labels and raw scores have no threshold, yet can be ranked beside a model that has.
        # And a run reads photographs only for the sizes that its other files lack.
        excused = {"threshold", _PHOTOS} & one_sided
        if any(r.results.method.settled.get("scores") == "labels" for r in (runs[0], run)):
            excused |= {"threshold", "class_thresholds"}
        if have_evidence:  # `paired` compares each sample's truth
            excused |= {_NUMBERING, *_MAY_BE_IMPLIED & one_sided}
        keys = [k for k in ours | theirs if ours.get(k) != theirs.get(k) and k not in excused]
        for key in keys[:_MOST_DIFFERENCES]:
            problems.add(
                for_display(run.path),
                f"its {key} is {shorten(theirs.get(key, _UNSET), 200)}, but that of "
                f"{for_display(runs[0].path)} is {shorten(ours.get(key, _UNSET), 200)}",
                "Compare only runs with the same truth and method.",
            )
    problems.raise_any()


def _lacks_samples(run: RunFolder) -> bool:
    leaves_out = getattr(run.config.settings, "on_missing", None) == "exclude"
    return leaves_out and run.results.accounting.missing > 0


def _basis(run: RunFolder) -> dict[str, str]:
    results = run.results
    settings = results.method.settings | _unrecorded(run)
    supports = {name: c.support for name, c in results.classes.items() if c.support}
    intervals, classes = results.method.intervals, run.config.settings.classes
    numbering, photos = ", ".join(supports), _input(results, str(IMAGES))
    if isinstance(classes, dict):
        numbering = ", ".join(f"{value}={name}" for value, name in sorted(classes.items()))
    return {
        "task": results.task,
        "truth (SHA-256)": results.inputs[0].sha256,
        **({_PHOTOS: photos.sha256} if photos else {}),
        **{k: v for k, v in settings.items() if k.partition(".")[0] not in _OF_THE_MODEL},
        "number of scored samples": str(results.accounting.scored),
        **{f"support of the class '{name}'": str(supports[name]) for name in sorted(supports)},
        _NUMBERING: numbering,
        "intervals.group": intervals.group or "none" if intervals else "none",
    }


def _unrecorded(run: RunFolder) -> dict[str, str]:
    """What the config states and the method's settings leave out, as in every folder of 1.0.0."""
    settings, recorded = resolve(run.config.settings), run.results.method.settings
    stated = method_texts(settings, {entry.role: entry.sha256 for entry in run.results.inputs})
    stated.pop("classes", None)  # the record has the classes that came of it
    for key, setting in settings.items():
        if setting.field == "columns" and setting.effect is METHOD:  # one file may hold two truths
            entry = _input(run.results, str(setting.source))
            columns = setting.value | (entry.columns if entry else {})
            stated |= {f"{key}.{role}": name for role, name in columns.items()}
    return {
        key: text
        for key, text in stated.items()
        if not (
            key in recorded or _RECORDED_AS.get(key) in recorded or key.endswith(_ONLY_PAIR_ROWS)
        )
    }


def _input(results: Results, role: str) -> Input | None:
    return next((entry for entry in results.inputs if entry.role == role), None)
