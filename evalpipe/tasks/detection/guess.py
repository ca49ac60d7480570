"""Fills in a config for a detector."""

from contextlib import suppress
from typing import Any

import polars as pl

from evalpipe.config.addresses import split
from evalpipe.init.json_mapping import box_mapping
from evalpipe.init.nearby_files import class_lists, names_in
from evalpipe.init.proposal import ROLES, ConfigProposal, Reading, label_offsets, relative
from evalpipe.init.unknown_json import map_boxes, unknown_boxes
from evalpipe.io.formats.boxes import BoxSet, Shape, read_boxes
from evalpipe.io.formats.boxes.box_set import NUMBERS
from evalpipe.io.formats.label_maps import LABEL_MAP_ENDINGS
from evalpipe.io.formats.labels import whole
from evalpipe.io.formats.tables import TABLE_FORMATS
from evalpipe.model.errors import InputError
from evalpipe.tasks.detection import guess_exports as exports

_ANNOTATION_ENDINGS = (".xml", ".json", ".txt")
_SHAPES: dict[str, Shape] = {
    "instance_segmentation": "mask",
    "rotated_detection": "rotated_box",
    "keypoints": "keypoint",
}
_EDGE = 0.05  # how far a normalised box may leave the image


def recognises(proposal: ConfigProposal) -> bool:
    entry = proposal.entry("truth")
    if exports.data_yaml_of(proposal):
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
    with suppress(InputError):
        return bool(_read(proposal, "truth", box_format="xywh"))
    return False


def _predicts_boxes(proposal: ConfigProposal) -> bool:
    if found := unknown_boxes(proposal, "predictions"):
        return box_mapping(found, scored=True) is not None
    with suppress(InputError):
        return bool(_read(proposal, "predictions", box_format="xywh"))
    return proposal.entry("predictions").is_folder or proposal.is_json("predictions")


def fill(proposal: ConfigProposal, task: str | None) -> None:
    _settle_task(proposal, task)
    if data_yaml := exports.data_yaml_of(proposal):
        return _fill_for_project(proposal, data_yaml)
    for role in ROLES:
        exports.settle_annotator(proposal, role)
        if _shape(proposal) == "box":
            map_boxes(proposal, role)
    truth, truth_format, of_truth = _readings(proposal, "truth")
    # By its geometry alone: corners read as sizes would enlarge every box and flatter the model.
    proposal.adopt(of_truth[0])
    model, model_format, readings = _readings(proposal, "predictions")
    # Predictions that say what their numbers are can tell what those of unknown JSON are.
    if "truth.records" in proposal.values and "predictions.box_format" not in readings[0]:
        readings = [{**ours, **readings[0]} for ours in of_truth] + readings[1:]
    if truth.searched is not None and _shape(proposal) in ("box", "mask"):
        proposal.guess(
            "protocol", "lvis", "the images list the classes that they were searched for"
        )
    else:
        _settle_protocol(proposal, truth_format, model_format)
    _settle_image_set(proposal, truth_format, model_format)
    if _bare_numbers(truth) and (listed := next(class_lists(proposal, "truth"), None)):
        proposal.adopt(listed.under("truth.classes"))
    numberings: list[Reading] = [{}]
    if _bare_numbers(model):
        lists = [
            c.under("predictions.classes") for c in class_lists(proposal, "predictions", "truth")
        ]
        by_truth = model.refers_to_ids or _bare_numbers(truth)
        numberings = [{}, *lists] if by_truth else [*lists, {}]
        numberings += label_offsets("class numbers")
        # Numbers that are not the truth's own say nothing of which name each stands for.
        if not by_truth and truth.categories is None:
            numberings = lists or [{}]
        if truth_format == "labelstudio" and not _bare_numbers(truth):
            numberings = [*lists, *exports.sorted_names(truth)]
    return proposal.adopt_best("map", numberings, readings)


def _fill_for_project(proposal: ConfigProposal, data_yaml: str) -> None:
    proposal.guess("truth.path", relative(data_yaml), "")
    _settle_protocol(proposal)
    entry = proposal.entry("predictions")
    readings: list[Reading] = [{}]
    numberings: list[Reading] = [{}]
    # Beside a data set, a folder of text is YOLO's without saying so.
    if not entry.is_folder or entry.listing([".json", ".xml"]):
        if _shape(proposal) == "box":
            map_boxes(proposal, "predictions")
        model, _, readings = _readings(proposal, "predictions")
        if model.refers_to_ids:
            numberings.append(exports.own_classes(proposal))
    proposal.adopt_best("map", exports.splits(proposal), numberings, readings)


def _shape(proposal: ConfigProposal) -> Shape:
    return _SHAPES.get(proposal.task, "box")


def _settle_task(proposal: ConfigProposal, task: str | None) -> None:
    if task:
        return proposal.guess("task", task, "")
    entry = proposal.entry("predictions")
    data = entry.consult() if not entry.is_folder and entry.ending == ".json" else b""
    only_masks = b'"segmentation"' in data and b'"bbox"' not in data
    if only_masks or exports.predicts_polygons(proposal):
        return proposal.guess(
            "task", "instance_segmentation", "the predictions hold masks, not boxes"
        )
    both = "; write instance_segmentation to score the masks" if b'"counts"' in data else ""
    return proposal.guess("task", "detection", f"the files hold boxes{both}")


def _settle_protocol(proposal: ConfigProposal, *formats: str) -> None:
    if _shape(proposal) != "box":
        return
    if formats[:1] == ("openimages",):
        why = "the commonest; for Open Images' own rules write openimages, and add `image_labels`"
        proposal.guess("protocol", "coco", why)
    elif not {"voc", "voc_results"} & set(formats):
        proposal.guess("protocol", "coco", "the commonest; or voc2007, voc2012, imagenet")
    elif any("voc2007" in part.lower() for part in split(proposal.path("truth"))[-3:]):
        proposal.guess("protocol", "voc2007", "VOC files, in a folder named for VOC2007")
    else:
        proposal.guess("protocol", "voc2012", "VOC files; or voc2007, imagenet, coco")


def _settle_image_set(proposal: ConfigProposal, truth_format: str, model_format: str) -> None:
    truth = proposal.entry("truth").file()
    if truth_format == "yolo":
        for images in (truth.child("../images"), truth.child(f"../../images/{truth.name}")):
            if names_in(images) and images != truth:
                why = "where YOLO keeps its images"
                return proposal.guess("images", relative(images.address), why)
    if model_format == "voc_results":
        results = proposal.entry("predictions").listing([".txt"])
        splits = truth.child("../ImageSets/Main")
        for listed in names_in(splits):
            if any(f"det_{listed.removesuffix('.txt')}_" in name for name in results):
                why = "the result files name this set"
                return proposal.guess("image_list", relative(splits.child(listed).address), why)
    return None


def _bare_numbers(boxes: BoxSet) -> bool:
    labels = boxes.rows["label"].drop_nulls().unique().cast(pl.String)
    return boxes.categories is None and all(whole(label) is not None for label in labels)


def _read(proposal: ConfigProposal, role: str, **keys: Any) -> tuple[BoxSet, str]:
    keys["annotator"] = proposal.values.get(f"{role}.annotator")
    request = proposal.request(role, _shape(proposal), **keys)
    return read_boxes(request), request.entry.format or ""


def _readings(proposal: ConfigProposal, role: str) -> tuple[BoxSet, str, list[Reading]]:
    """The boxes, their format, and each way to read them, likeliest first."""

    def reading(why: str, **keys: Any) -> Reading:
        return {f"{role}.{key}": (value, why) for key, value in keys.items()}

    why = "the likeliest reading of the numbers"
    try:
        boxes, name = _read(proposal, role)
    except InputError:
        yolo = exports.yolo_lines(proposal, role, _shape(proposal))
        try:
            boxes, name = _read(proposal, role, box_format="xywh")  # the format does not say
        except InputError:
            if yolo is None:
                raise
            return yolo, "yolo", [reading("its lines are polygons or poses", format="yolo")]
    else:
        is_table = name in TABLE_FORMATS
        scale = {"normalized": True} if is_table and _is_normalized(boxes) else {}
        stated = {**reading("", format=name), **reading("no number is far above 1", **scale)}
        if name != "coco" or role == "truth" or _shape(proposal) != "box":
            return boxes, name, [stated]
        return boxes, name, [stated, {**stated, **reading(why, box_format="xyxy")}]
    scale = {"normalized": True} if _is_normalized(boxes) else {}
    readings: list[Reading] = [
        {**reading("", format=name), **reading(why, box_format=box_format, **scale)}
        for box_format in _box_formats(boxes, bool(scale))
    ]
    if name == "text" and scale and yolo:
        if _inside_from_centre(yolo, share=1 if role == "truth" else 0.9):
            return yolo, "yolo", [reading(why, format="yolo"), *readings]
        readings.append(reading(why, format="yolo"))
    return boxes, name, readings


def _is_normalized(boxes: BoxSet) -> bool:
    small = pl.all_horizontal(pl.col(NUMBERS).abs() <= 2).all()
    return len(boxes.rows) > 0 and bool(boxes.rows.select(small).item())


def _inside_from_centre(boxes: BoxSet, share: float) -> bool:
    a, b, c, d = (pl.col(name) for name in NUMBERS)
    inside = pl.max_horizontal((a - 0.5).abs() + c / 2, (b - 0.5).abs() + d / 2) <= 0.5 + _EDGE
    return bool(boxes.rows.select(inside.mean() >= share).item())


def _box_formats(boxes: BoxSet, normalized: bool) -> list[str]:
    a, b, c, d = (pl.col(name) for name in NUMBERS)
    corners = ["xyxy"] if boxes.rows.select(((c >= a) & (d >= b)).all()).item() else []
    centred = normalized and _inside_from_centre(boxes, share=1)
    return [*corners, *(["cxcywh", "xywh"] if centred else ["xywh", "cxcywh"])]
