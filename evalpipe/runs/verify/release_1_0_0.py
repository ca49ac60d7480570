"""What release 1.0.0 wrote. This is frozen: nothing that a later release adds belongs here.

A record of 1.0.0 must hold all of this that recomputing gives, and nothing else.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

VERSION = "1.0.0"
INTERVALS_VERSION = 1

FINDINGS = frozenset(
    """
    annotation_ids area_derived auc_below_half blacklist_unknown bootstrap_bias box_reading cap
    categories_renamed class_order classes_absent column_order_assumed columns_as_classes
    columns_unused crowds_as_difficult crowds_counted departures detected_without_truth
    difficult_counted duplicate_objects excluded few_groups files_skipped ids_or_names
    ignore_field images_off_list images_without_detections images_without_truth label_case
    label_disagrees label_map_unused label_off_threshold label_twins labels_look_swapped
    logits_look_like_probabilities looks_like_log_probabilities looks_like_pixels
    looks_normalized lowest_score mask_area metadata_by_position metadata_missing names_or_ids
    names_or_values needs_scores never_detected never_predicted never_segmented no_detections
    no_image_sizes no_objects nothing_matched numbering one_class_predicted one_class_truth
    only_predicted outside_image paired_by_position pixels_ignored predicted_ignore
    raw_detection_scores raw_scores rows_do_not_sum_to_one same_as_truth
    score_looks_like_confidence score_ties scores_cut segmented_without_truth shapes_skipped
    small_slices small_support top_k_trivial void_as_class without_truth zero_size
    """.split()  # noqa: SIM905
)

CSV_TABLES = ("metrics", "classes", "slices", "comparisons", "criteria", "confusion")
EVIDENCE_TABLES = ("samples", "cells", "objects", "detections")
EVIDENCE_COLUMNS = re.compile(
    r"sample|id|group|slice\..*|truth|predicted|correct|score|truth_score|truth_rank|image|pixels"
    r"|class|row|[xywh]|area|crowd|difficult|outcomes?|detection_row|error|predicted_class"
    r"|annotation_id|rank|counted|object_row|iou|true_class",
    re.DOTALL,
)

_COUNTS = "tp|fp|tn|fn|precision|recall|f1|specificity|fpr"
_SCORED = "accuracy|balanced_accuracy|mcc|roc_auc|average_precision|log_loss|brier|ece"
_AVERAGE = "(_macro|_micro|_weighted)"
_OBJECTS = (
    r"map(50|75)?|mar\d+|ma[pr]_(small|medium|large)|median_ap|ap(50|75)?|ar"
    "|tp|fp|fn|precision|recall|f1|matched_iou"
)
_METRICS = {
    "binary": f"{_COUNTS}|{_SCORED}|npv|recall_at_(specificity|precision|fpr)_.+",
    "multiclass": rf"({_COUNTS}|{_SCORED}){_AVERAGE}?|kappa|top\d+_(accuracy|error)",
    "detection": _OBJECTS,
    "instance_segmentation": _OBJECTS,
    "segmentation": "m?iou|(mean_)?dice|pixel_accuracy|mean_class_accuracy|fwiou|precision|recall",
}
TASKS = tuple(_METRICS)


@dataclass(frozen=True)
class Each:
    """A mapping whose keys are names, such as those of classes, rather than fields."""

    value: "Shape"
    has_key: Callable[[str], object] = lambda key: True


# A list has the shape of its items, and None stands for anything.
Shape = dict[str, Any] | Each | None


def _fields(plain: str, /, **nested: Shape) -> dict[str, Shape]:
    return dict.fromkeys(plain.split()) | nested


def shape_of(results: dict[str, Any]) -> dict[str, Shape]:
    described, ours = results["method"]["metrics"], _METRICS.get(results["task"], "")
    custom = {name for name, info in described.items() if {"definition", "provider"} & info.keys()}

    def is_metric(name: str) -> bool:
        return name in custom or re.fullmatch(ours, name) is not None

    interval = "reason reason_code ci ci_method standard_error ci_reason ci_reason_code"
    values = Each(_fields(f"value numerator denominator {interval}"), is_metric)
    gaps = Each(_fields(f"baseline difference p_value p_holm {interval}"), is_metric)
    classes = Each(_fields("support", metrics=values))
    comparisons = Each(_fields("gained lost", metrics=gaps, classes=Each(gaps)))
    slice_ = _fields("samples worst", metrics=values, classes=classes, comparisons=comparisons)
    curves = _fields("", **dict.fromkeys(("roc", "pr", "ap_by_iou"), _fields("x y")))
    pair = _fields("truth predicted count share reverse")
    return _fields(
        "schema_version id task signature verdict",
        metrics=values,
        classes=classes,
        slices=Each(Each(slice_)),
        comparisons=comparisons,
        protocols=Each(_fields("", metrics=values, bridge=_fields("rule value change"))),
        criteria=_fields(
            "metric class slice baseline min max value ci verdict reason reason_code "
            "samples_needed skipped"
        ),
        inputs=_fields("role sha256 files format columns"),
        findings=_fields("code level count message details baseline"),
        accounting=_fields(
            "unit read matched missing excluded scored",
            counts=_fields(
                "predictions_read without_label without_prediction without_truth off_list "
                "images_without_objects objects_read objects_left_out objects_ignored "
                "objects_scored detections_read detections_left_out detections_over_cap "
                "detections_scored pixels_read pixels_ignored pixels_scored "
                "pixels_predicted_as_ignore"
            ),
        ),
        method=_fields(
            "standard headline class_metric decision_rule",
            settings=_fields(
                "scores positive threshold class_weights on_missing protocol iou max_detections "
                "score_threshold counts_iou truth_boxes predicted_boxes ignore image_list "
                "blacklist truth.classes truth.label_map truth.label_offset predictions.classes "
                "predictions.label_map predictions.label_offset"
            ),
            departures=_fields("setting standard used"),
            metrics=Each(_fields("direction definition provider"), is_metric),
            intervals=_fields("level resamples seed stream group groups"),
            benchmark=_fields("name version samples"),
        ),
        majority=_fields("label", metrics=values),
        operating_points=_fields(
            "target limit metric threshold chosen_on_test_data", metrics=values
        ),
        diagnostics=_fields(
            "",
            curves=curves,
            class_curves=Each(curves),
            baseline_curves=Each(curves),
            confusion=_fields("labels truth predicted counts"),
            confused_pairs=pair,
            mistaken_for=pair,
            mistakes=_fields("id truth predicted score"),
            reliability=_fields("confidence observed samples"),
            thresholds=_fields("threshold", values=Each(None, is_metric)),
            errors=_fields("iou map", kinds=Each(_fields("count ap_gain"))),
            worst_images=_fields("id", values=Each(None, is_metric)),
        ),
    )


_SOURCE = _fields(
    "path data format columns encoding sheet box_format normalized classes label_map label_offset "
    "palette suffix sha256"
)
CONFIG = _fields(
    "task name benchmark classes metrics positive threshold score_type top_k class_weights "
    "on_missing protocol iou max_detections image_list blacklist score_threshold "
    "compare_protocols images ignore colors slices decision_rule diagnostics declared report",
    truth=_SOURCE,
    predictions=_SOURCE,
    metadata=_SOURCE,
    baselines=Each(_SOURCE),
    operating_points=_fields("specificity precision fpr"),
    intervals=_fields("level resamples seed group metrics"),
    criteria=_fields("metric min max class slice baseline"),
)


def pruned(node: Any, shape: Shape) -> Any:
    """The part of a tree that has this shape."""
    if shape is not None and isinstance(node, list):
        return [pruned(item, shape) for item in node]
    if isinstance(shape, Each) and isinstance(node, dict):
        return {k: pruned(v, shape.value) for k, v in node.items() if shape.has_key(k)}
    if isinstance(shape, dict) and isinstance(node, dict):
        return {k: pruned(v, shape[k]) for k, v in node.items() if k in shape}
    return node


def csv_files(results: dict[str, Any]) -> list[str]:
    """Those written beside a report: each table that has a row."""
    has_rows = {**results, "confusion": None}
    if confusion := results.get("diagnostics", {}).get("confusion"):
        has_rows["confusion"] = confusion["counts"]
    return [f"tables/{name}.csv" for name in CSV_TABLES if has_rows[name]]


def later_additions(results: dict[str, Any], config: dict[str, Any]) -> list[str]:
    """What a run holds that 1.0.0 cannot have written."""
    added = [] if results["task"] in TASKS else [f"the task {results['task']}"]
    added += _removed(results, pruned(results, shape_of(results)))
    added += [f"findings.{f['code']}" for f in results["findings"] if f["code"] not in FINDINGS]
    added += _removed(config, pruned(config, CONFIG))
    return list(dict.fromkeys(added))


def _removed(whole: Any, part: Any, path: str = "") -> Iterator[str]:
    if whole is part:
        return
    if isinstance(whole, list):
        for item, kept in zip(whole, part, strict=True):
            yield from _removed(item, kept, path)
        return
    for key, value in whole.items():
        if key in part:
            yield from _removed(value, part[key], f"{path}{key}.")
        else:
            yield path + key
