"""Sizes worked by hand."""

from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from pytest import approx

from evalpipe.metrics.metric import Basis, Metric
from evalpipe.stats.units import Units
from evalpipe.tasks.classification.catalogue import binary_catalogue, multiclass_catalogue
from evalpipe.tasks.classification.evidence import ClassEvidence
from evalpipe.tasks.segmentation.evidence import PixelEvidence
from evalpipe.tasks.segmentation.metrics import segmentation_catalogue
from tests.stats.support import binary, measured, metric_of


def sizes(evidence, metric, groups=None):
    return [astuple(size)[:4] for size in Units(evidence, groups).behind(metric)]


def kish(shares):
    return 1 / np.square(shares).sum()


@pytest.mark.parametrize(
    "name, n",
    [
        *((name, 4) for name in ("recall", "f1", "average_precision", "tp", "fn")),
        *((name, 16) for name in ("specificity", "fpr", "fp", "tn")),
        *((name, 20) for name in ("accuracy", "brier", "log_loss", "ece")),
        ("recall_at_fpr_0.1", 4),
        ("precision", 5),
        ("npv", 15),
    ],
)
def test_a_binary_metric_counts_its_own_denominator(name, n):
    model = binary([1] * 4 + [0] * 16, [0.9] * 5 + [0.1] * 15)
    metric = metric_of(binary_catalogue(model, [("fpr", 0.1)]), name)
    assert sizes(model, metric) == [approx((n, n, n / (n - 1), n))]


@pytest.mark.parametrize("name", ["roc_auc", "balanced_accuracy", "mcc"])
def test_two_classes_weigh_the_same_and_the_smaller_is_counted(name):
    model = binary([1] * 4 + [0] * 16, [0.5] * 20)
    inflation = (1 / 4 + 1 / 16) / (3 / 16 + 15 / 256)
    expected = 4, 8, inflation, 20
    assert sizes(model, metric_of(binary_catalogue(model, []), name)) == [approx(expected)]


def three_classes():
    """Groups: aab, ab, bc, cc. Class d is only predicted, twice."""
    truth, predicted = np.array([0, 0, 1, 0, 1, 1, 2, 2, 2]), np.array([3, 0, 1, 3, 1, 1, 2, 2, 2])
    model = ClassEvidence(pl.Series(np.arange(9)), list("abcd"), truth, predicted)
    return model, multiclass_catalogue(model, [1], None), np.array([0, 0, 0, 1, 1, 2, 2, 3, 3])


def test_groups_weigh_by_what_they_hold():
    model, catalogue, groups = three_classes()
    assert Units(model, groups).by_class() == [2, 3, 2, 0]
    a, b, _, d = sizes(model, metric_of(catalogue, "f1", True), groups)
    assert a == approx((2, kish([2 / 3, 1 / 3]), 9 / 4, 3))
    assert (b, d) == (approx((3, 3, 3 / 2, 3)), approx((2, 2, 2, 2)))
    [macro] = sizes(model, metric_of(catalogue, "f1_macro"), groups)
    assert Units(model, groups).behind(metric_of(catalogue, "f1_macro"))[0].units == 4
    inflation = (5 / 9 + 1 / 3 + 5 / 9) / (20 / 81 + 2 / 9 + 20 / 81)
    assert macro == approx((4, kish(np.array([3, 2, 2, 2]) / 9), inflation, 9))


def test_a_group_counts_once_though_its_rows_lie_apart():
    assert Units(binary([1] * 6, [1] * 6), np.array([0, 1, 2] * 2)).by_class() == [0, 3]


def test_a_class_against_the_rest():
    model, catalogue, groups = three_classes()
    rest, own = np.array([3, 2, 1, 0]) / 6, np.array([0, 0, 1, 2]) / 3
    specificity = sizes(model, metric_of(catalogue, "specificity", True), groups)[2]
    assert specificity == approx((3, kish(rest), 36 / 22, 6))
    inflation = (14 / 36 + 5 / 9) / (14 * 22 / 36**2 + 20 / 81)
    auc = sizes(model, metric_of(catalogue, "roc_auc", True), groups)[2]
    assert auc == approx((2, 2 * kish(own), inflation, 9))


@pytest.mark.parametrize("name", ["f1_weighted", "fpr_micro", "roc_auc_micro", "roc_auc_weighted"])
def test_a_pooled_average_counts_every_row_once(name):
    model = ClassEvidence(
        pl.Series(np.arange(9)), list("abc"), np.repeat([0, 1, 2], [1, 2, 6]), None
    )
    assert sizes(model, metric_of(multiclass_catalogue(model, [1], None), name)) == [
        approx((9, 9, 9 / 8, 9))
    ]


def test_images_weigh_by_their_pixels_unless_the_metric_says_otherwise():
    # The last cell is predicted as the ignore value.
    cells = np.array([[0, 1, 1], [0, 0, 0], [0, 0, 1], [30, 5, 5]])
    model = PixelEvidence(pl.Series(["a", "b"]), ["x"], *cells)
    iou, precision = (metric_of(segmentation_catalogue(), n, True) for n in ("iou", "precision"))
    assert sizes(model, iou) == [approx((2, kish([0.75, 0.25]), 8 / 3, 40))]
    assert sizes(model, precision)[0][3] == 35
    cases = Basis(lambda tally: (np.array([0, 1]), np.array([0, 0])))
    assert sizes(model, Metric("by_case", len, basis=cases)) == [approx((2, 2, 2, 2))]


def test_sampling_weights_make_a_sample_smaller(monkeypatch):
    model, weights = binary([1] * 4 + [0] * 2, [0.9] * 6), np.array([5.0, 1, 1, 1, 1, 1])
    monkeypatch.setattr(model, "sample_weights", lambda: weights)
    value, units = measured("recall", model), kish(weights[:4] / 8)
    assert value.ci == approx((round(units) / (round(units) + 1.959964**2), 1))
    accuracy = metric_of(binary_catalogue(model, []), "accuracy")
    assert sizes(model, accuracy)[0][1] == approx(kish(weights / 10))


def test_a_mean_over_classes_has_no_more_units_than_its_rarest_class_allows():
    truth = np.repeat([0, 1, 2], [2, 50, 50])
    model = ClassEvidence(pl.Series(np.arange(102)), list("abc"), truth, truth)
    value = measured("f1_macro", model, of=multiclass_catalogue(model, [1], None))
    assert (value.units, value.ci) == (6, approx((6 / (6 + 1.959964**2), 1)))
