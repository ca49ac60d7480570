"""Predictions from each sample's likeliest classes."""

from dataclasses import replace

import numpy as np

from evalpipe.io.formats.ranked_lists import RankedLists
from evalpipe.metrics.metric import Metric
from evalpipe.tasks.classification.evidence import ClassTally
from evalpipe.tasks.classification.model_source import ModelSource, Predictions

_SLACK = 0.02


def from_ranked_lists(model: ModelSource, lists: RankedLists) -> Predictions:
    """Lists that score every class are a matrix. Shorter ones tell only the first ranks."""
    table, rows = model.table, lists.rows
    table.used.update(lists.columns)
    table.entry.columns["label"] = lists.columns[0]
    if lists.scores is not None:
        table.entry.columns["scores"] = (
            lists.columns[-1] if len(lists.columns) < 3 else "a column a rank"
        )
    labels, codes = model.labels_in(lists.labels, lambda item: table.place(int(rows[item])))
    names = model.class_map.add(labels)
    lengths = lists.lengths[lists.lengths > 0]
    depth = int(lengths.min()) if len(lengths) else 1
    ranked = np.full((len(lists.lengths), depth), -1)
    known = lists.ranks < depth
    ranked[rows[known], lists.ranks[known]] = codes[known]
    found = Predictions(model.rows, labels, names, codes=ranked[:, 0], ranked=ranked)
    if lists.scores is None or not len(lengths):
        return found
    if model.binary and lengths.max() == 1:
        confidence = np.full(len(ranked), np.nan)
        confidence[rows] = lists.scores
        return model.with_confidence(found, confidence, lists.columns[-1])
    if not (lengths == len(names)).all() or len(names) < len(model.class_map.names):
        return found
    scores = np.full((len(ranked), len(names)), np.nan)
    scores[rows, codes] = lists.scores
    listed = scores[lists.lengths > 0]
    # With no list of classes, only the sum shows that the model has no others.
    is_closed = model.binary or model.class_map.declared is not None or model.own is not None
    is_whole = is_closed or np.allclose(listed.sum(axis=1), 1, atol=_SLACK)
    if not is_whole or np.isnan(listed).any():
        return found
    model.findings.add("scores_by_label", column=lists.columns[0])
    return model.with_names(scores, labels)


def with_reason_for_lists(metric: Metric[ClassTally]) -> Metric[ClassTally]:
    def why(tally: ClassTally, index: int) -> str:
        code = metric.why_undefined(tally, index)
        return "lists_too_short" if code == "no_scores" and tally.evidence.ranks_known else code

    return replace(metric, undefined=why)
