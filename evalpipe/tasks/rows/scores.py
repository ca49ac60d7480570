"""What scores mean, and thresholds in their units."""

import math

import numpy as np

from evalpipe.metrics.arrays import Array, Floats
from evalpipe.model.errors import InputError
from evalpipe.model.findings import Findings

DEFAULT_THRESHOLD = 0.5
_SLACK = 1e-4


def resolve_score_type(
    scores: Array, stated: str | None, place: str, findings: Findings, exclusive: bool = True
) -> str:
    """The columns of `exclusive` classes share a softmax, which changes each column's ranking."""
    low, high = float(scores.min()), float(scores.max())
    within = low >= -_SLACK and high <= 1 + _SLACK
    if (stated == "probability" and not within) or (stated == "log_probability" and high > _SLACK):
        raise InputError(
            place,
            f"scores run from {low:.6g} to {high:.6g}, which a {stated} cannot",
            "Set `score_type` to logit or raw, or correct the scores.",
            "conflicting_settings",
        )
    span = {"low": f"{low:.4g}", "high": f"{high:.4g}"}
    if stated is None and not within:
        sums = np.exp(np.minimum(scores[:1000], 1)).sum(axis=1)
        if scores.shape[1] > 1 and np.allclose(sums, 1, atol=1e-3):
            findings.add("looks_like_log_probabilities", **span)
        else:
            findings.add("raw_scores", minor=not exclusive or scores.shape[1] == 1, **span)
    if stated == "logit" and within and len(scores) >= 20:
        findings.add("logits_look_like_probabilities", 1, **span)
    return stated or ("probability" if within else "raw")


def require_probability(threshold: float, place: str) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(
            place,
            f"the threshold {threshold:g} is not a probability",
            "Give it in [0, 1], or set `score_type: raw` to give it in the scores' own units.",
            "invalid_setting",
        )


def to_probability(scores: Floats, score_type: str) -> Floats:
    """Of a binary task's scores. Raw scores come back as they are."""
    if score_type == "logit":
        return np.exp(-np.logaddexp(0, -scores))
    return np.exp(scores) if score_type == "log_probability" else scores


def to_logit(scores: Floats, score_type: str | None) -> Floats:
    if score_type == "logit":
        return scores
    with np.errstate(divide="ignore"):
        if score_type == "log_probability":
            logs = np.minimum(scores, 0)
            return logs - np.log(-np.expm1(logs))
        probabilities = scores.clip(0, 1)
        logits: Floats = np.log(probabilities) - np.log1p(-probabilities)
        return logits


def to_threshold(level: float, next_below: float, score_type: str) -> float | None:
    """A `threshold` that takes this score and not the next; None if no probability parts them."""
    threshold = float(to_probability(np.array(level), score_type))
    while to_score(threshold, score_type) > level:  # squashing rounded it up
        threshold = math.nextafter(threshold, 0)
    return threshold if to_score(threshold, score_type) > next_below else None


def to_score(threshold: float, score_type: str) -> float:
    """A threshold in the scores' own units, since squashing would merge large scores."""
    if score_type in ("probability", "raw"):
        return threshold
    log = math.log(threshold) if threshold > 0 else -math.inf
    if score_type == "log_probability":
        return log
    return (
        math.log(threshold / (1 - threshold)) if 0 < threshold < 1 else math.inf * (threshold - 0.5)
    )
