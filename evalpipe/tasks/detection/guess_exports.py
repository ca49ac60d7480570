"""What `init` settles for the exports of Ultralytics, Roboflow and Label Studio."""

from contextlib import suppress

from evalpipe.init.nearby_files import names_in
from evalpipe.init.proposal import ConfigProposal, Reading, relative
from evalpipe.io.formats.boxes import BoxSet, Shape, is_project, read_boxes
from evalpipe.io.formats.boxes.detect import detect_format
from evalpipe.io.formats.boxes.ultralytics import DataYaml
from evalpipe.io.formats.outlines import Outline
from evalpipe.model.errors import InputError

_USUAL_NAMES = ("data.yaml", "dataset.yaml", "data.yml")


def data_yaml_of(proposal: ConfigProposal) -> str | None:
    """The truth itself, or the file in the folder or zip that it names."""
    if is_project(proposal.source("truth")):
        return proposal.path("truth")
    entry = proposal.entry("truth")
    present = set(names_in(entry.file())) if entry.is_folder else set()
    name = next((name for name in _USUAL_NAMES if name in present), None)
    # Label files may lie beside a data.yaml that only lists their classes.
    with suppress(InputError):
        if name and DataYaml.of(entry.part(name)).splits_present():
            return entry.file(name).address
    return None


def splits(proposal: ConfigProposal) -> list[Reading]:
    """Only the split that was predicted will run, since the others lack its images."""
    present = DataYaml.of(proposal.entry("truth")).splits_present() or ["val"]
    why = "the split that holds the predicted images"
    return [{} if name.startswith("val") else {"truth.split": (name, why)} for name in present]


def settle_annotator(proposal: ConfigProposal, role: str) -> None:
    request = proposal.request(role)
    try:
        if detect_format(request).format == "labelstudio":
            read_boxes(request)
    except InputError as error:
        if "`annotator`" in str(error):
            why = "some images were labelled more than once; or last, or a user's id"
            proposal.guess(f"{role}.annotator", "first", why)


def sorted_names(truth: BoxSet) -> list[Reading]:
    """Label Studio's exports to COCO and YOLO number the classes in the order of their names."""
    names = sorted(truth.rows["label"].drop_nulls().unique())
    why = "the truth's classes in the order of their names, as Label Studio numbers them"
    return [{"predictions.classes": (dict(enumerate(names, first)), why)} for first in (0, 1)]


def yolo_lines(proposal: ConfigProposal, role: str, shape: Shape) -> BoxSet | None:
    """The source read as YOLO text, if it is that."""
    with suppress(InputError):
        if proposal.entry(role).listing([".txt"]):
            return read_boxes(proposal.request(role, shape, format="yolo"))
    return None


def predicts_polygons(proposal: ConfigProposal) -> bool:
    boxes = yolo_lines(proposal, "predictions", "mask")
    segments = (boxes.segments if boxes else None) or ()
    polygons = [segment.polygons[0] for segment in segments if isinstance(segment, Outline)]
    # Lines of one length are rotated boxes or poses, since traced outlines vary.
    return len(polygons) == len(segments) and len(set(map(len, polygons))) > 1


def own_classes(proposal: ConfigProposal) -> Reading:
    why = "counted from 0, as older releases of Ultralytics do, the class numbers fit"
    return {"predictions.classes": (relative(proposal.path("truth")), why)}
