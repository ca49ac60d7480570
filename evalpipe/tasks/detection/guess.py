"""Fills in a config for a detector. The other tasks that score objects build on it."""

from evalpipe.config.addresses import split
from evalpipe.init import boxes
from evalpipe.init.json_mapping import box_mapping
from evalpipe.init.nearby_files import class_lists, names_in
from evalpipe.init.proposal import ConfigProposal, Reading, relative
from evalpipe.init.splits import covered_split
from evalpipe.init.unknown_json import unknown_boxes
from evalpipe.io.formats.boxes import Shape
from evalpipe.io.formats.label_maps import LABEL_MAP_ENDINGS
from evalpipe.io.formats.outlines import Outline

_ANNOTATION_ENDINGS = (".xml", ".json", ".txt")


def recognises(proposal: ConfigProposal) -> bool:
    entry = proposal.entry("truth")
    if boxes.data_yamls(proposal):
        return True
    if found := unknown_boxes(proposal, "truth"):
        # The files of a classification set may hold boxes too.
        return box_mapping(found, scored=False) is not None and _predicts_boxes(proposal)
    if entry.is_folder:  # annotations often share a folder with their photographs
        annotations, images = (
            len(entry.listing(endings)) for endings in (_ANNOTATION_ENDINGS, LABEL_MAP_ENDINGS)
        )
        return annotations > 0 and 2 * annotations > images
    if entry.ending == ".xml" or (entry.ending == ".json" and b'"annotations"' in entry.consult()):
        return True
    return boxes.holds_boxes(proposal, "truth")


def fill(proposal: ConfigProposal, stated: str | None) -> None:
    task, why = (stated, "") if stated else _likely_task(proposal)
    proposal.guess("task", task, why)
    fill_sources(proposal, "mask" if task == "instance_segmentation" else "box")


def fill_sources(proposal: ConfigProposal, shape: Shape) -> None:
    if yamls := boxes.data_yamls(proposal):
        _fill_for_data_yaml(proposal, yamls, shape)
        return
    truth = model = None
    with proposal.attempt():
        truth = boxes.box_source(proposal, "truth", shape)
        # Never by the score: corners read as sizes would enlarge every box and flatter the model.
        proposal.adopt(truth.readings[0])
    with proposal.attempt():
        model = boxes.box_source(proposal, "predictions", shape)
    proposal.adopt(_protocol(proposal, shape, truth, model))
    if truth and model:
        proposal.adopt(
            covered_split(proposal, truth.index, model.images, model.boxes.refers_to_ids)
        )
    if truth and truth.format == "yolo":
        proposal.adopt(_yolo_images(proposal))
    if truth and truth.has_only_class_numbers:
        proposal.adopt(next((c.under("truth.classes") for c in class_lists(proposal, "truth")), {}))
    if model is None:
        return
    readings = model.readings
    # Predictions with a known box format can show which format an unknown JSON truth has.
    if truth and "truth.records" in proposal.values and "predictions.box_format" not in readings[0]:
        readings = [{**ours, **readings[0]} for ours in truth.readings] + readings[1:]
    numberings = boxes.class_numberings(proposal, truth, model) if truth else [{}]
    proposal.adopt_best("map", numberings, readings)


def _fill_for_data_yaml(proposal: ConfigProposal, yamls: list[str], shape: Shape) -> None:
    entry = proposal.entry("predictions")
    readings: list[Reading] = [{}]
    numberings: list[Reading] = [{}]
    # With an Ultralytics data set, a folder of text files is read as YOLO by default.
    predicted, has_ids = [entry.stem(name) for name in entry.listing([".txt"])], False
    if not entry.is_folder or entry.listing([".json", ".xml"]):
        with proposal.attempt():
            model = boxes.box_source(proposal, "predictions", shape)
            predicted, readings, has_ids = model.images, model.readings, model.boxes.refers_to_ids
    proposal.adopt(_protocol(proposal, shape, None, None))
    splits = boxes.predicted_splits(proposal, yamls, shape, predicted)
    if has_ids:
        path = splits[0].get("truth.path", (proposal.values["truth.path"], ""))[0]
        why = "the class numbers fit when counted from 0, as in older releases of Ultralytics"
        numberings.append({"predictions.classes": (path, why)})
    proposal.adopt_best("map", splits, numberings, readings)


def _predicts_boxes(proposal: ConfigProposal) -> bool:
    if found := unknown_boxes(proposal, "predictions"):
        return box_mapping(found, scored=True) is not None
    is_annotation = proposal.entry("predictions").is_folder or proposal.is_json("predictions")
    return is_annotation or boxes.holds_boxes(proposal, "predictions")


def _likely_task(proposal: ConfigProposal) -> tuple[str, str]:
    entry = proposal.entry("predictions")
    data = entry.consult() if not entry.is_folder and entry.ending == ".json" else b""
    if (b'"segmentation"' in data and b'"bbox"' not in data) or _predicts_polygons(proposal):
        return "instance_segmentation", "the predictions hold masks, not boxes"
    has_masks = b'"segmentation"' in data
    both = "; write instance_segmentation to score the masks" if has_masks else ""
    return "detection", f"the files hold boxes{both}"


def _predicts_polygons(proposal: ConfigProposal) -> bool:
    found = boxes.read_as_yolo(proposal, "predictions", "mask")
    segments = (found.segments if found else None) or ()
    polygons = [segment.polygons[0] for segment in segments if isinstance(segment, Outline)]
    # Outlines vary in length, whereas lines of one length are rotated boxes or poses.
    return len(polygons) == len(segments) and len(set(map(len, polygons))) > 1


def _protocol(
    proposal: ConfigProposal,
    shape: Shape,
    truth: boxes.BoxSource | None,
    model: boxes.BoxSource | None,
) -> Reading:
    if truth and truth.boxes.searched is not None and shape in ("box", "mask"):
        return {"protocol": ("lvis", "the images list the classes that they were searched for")}
    if shape != "box":
        return {}
    if truth and truth.format == "openimages":
        why = "the most common; for Open Images' rules, write openimages and add `image_labels`"
        return {"protocol": ("coco", why)}
    if not any(source and source.format in ("voc", "voc_results") for source in (truth, model)):
        return {"protocol": ("coco", "the most common; or write voc2007, voc2012 or imagenet")}
    if any("voc2007" in part.lower() for part in split(proposal.path("truth"))[-3:]):
        return {"protocol": ("voc2007", "these are VOC files in a folder named after VOC2007")}
    return {"protocol": ("voc2012", "these are VOC files; or write voc2007, imagenet or coco")}


def _yolo_images(proposal: ConfigProposal) -> Reading:
    labels = proposal.entry("truth").file()
    for images in (labels.child("../images"), labels.child(f"../../images/{labels.name}")):
        if names_in(images) and images != labels:
            return {"images": (relative(images.address), "this is where YOLO keeps its images")}
    return {}
