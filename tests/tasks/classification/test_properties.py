"""Random inputs rich in ties and absent classes: against scikit-learn, and over every metric."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit, softmax
from sklearn import metrics as sk

from evalpipe.config.loading import load
from evalpipe.data.job import Job
from evalpipe.runs.evaluation import Evaluation
from evalpipe.tasks.classification import score_matrix

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KINDS = [
    (task, score_type)
    for task in ("binary", "multiclass")
    for score_type in ("probability", "logit", "log_probability", "raw", None)
]


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(score_matrix, "_CELLS_AT_ONCE", 60)


def draw(task, score_type, seed):
    rng = np.random.default_rng(seed)
    size, classes = rng.integers(4, 60), 2 if task == "binary" else rng.choice([3, 5, 20])
    truth = rng.choice(classes, size, p=rng.dirichlet(np.ones(classes)))
    if score_type is None:
        return (
            truth,
            np.where(rng.random(size) < 0.5, truth, rng.integers(0, classes, size)),
            classes,
        )
    steps = rng.integers(1, 5, (size, classes)) + 2.0 * np.eye(classes)[truth]
    shares = steps / steps.sum(axis=1, keepdims=True)
    scores = {"probability": shares, "log_probability": np.log(shares)}.get(score_type, steps - 3)
    return truth, scores, classes


def prepared(task, score_type, truth, output, classes, ids=None):
    names = [f"c{i}" for i in range(classes)]
    config = {"task": task, "classes": names, "score_type": score_type}
    if ids is not None:  # tables, with the predictions' rows and columns in another order
        truth = pl.DataFrame({"id": np.arange(len(truth)), "label": truth})
        output = pl.DataFrame(output, names if score_type else ["predicted"], orient="row")
        output = output.select(output.columns[::-1]).with_row_index("id")[ids]
    if task == "binary":
        targets = [{"specificity": 0.8}, {"precision": 0.7}, {"fpr": 0.1}]
        config |= {"positive": "c1", "operating_points": targets}
        config |= {"threshold": 1} if score_type == "raw" else {}
    else:
        config["top_k"] = [1, 2]
    return Evaluation.prepare(Job(load({**config, "truth": truth, "predictions": output})))


def everything(made, tally=None):
    return {
        m.key: m.compute(tally or made.evidence.plain)
        for m in made.task.catalogue(made.evidence).metrics
    }


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for key, value in expected.items():
        assert np.allclose(found[key], value, rtol=0, atol=1e-12, equal_nan=True), key


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("task", "score_type"), KINDS)
def test_laws_that_every_metric_obeys(task, score_type, seed):
    truth, output, classes = draw(task, score_type, seed)
    made, rng = prepared(task, score_type, truth, output, classes), np.random.default_rng(seed)
    plain, rows = everything(made), np.arange(len(truth))

    def on(chosen):
        return everything(prepared(task, score_type, truth[chosen], output[chosen], classes))

    for metric in made.task.catalogue(made.evidence).metrics:
        value, (low, high) = np.asarray(plain[metric.key]), metric.bounds
        assert not ((value < low - 1e-12) | (value > high + 1e-12)).any(), metric.key

    weights = rng.multinomial(len(rows), np.full(len(rows), 1 / len(rows)))
    assert_same(everything(made, made.evidence.tally(weights)), on(np.repeat(rows, weights)))
    order = rng.permutation(rows)
    assert_same(on(order), plain)
    joined = prepared(task, score_type, truth, output.reshape(len(rows), -1), classes, order)
    assert_same(everything(joined), plain)
    some = np.sort(order[: len(rows) // 2])
    assert_same(everything(joined, joined.evidence.take(some).plain), on(some))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("score_type", ["probability", "logit"])
def test_binary_metrics_agree_with_scikit_learn(score_type, seed):
    truth, output, _ = draw("binary", score_type, seed)
    truth[:2] = 0, 1
    found = everything(prepared("binary", score_type, truth, output, 2))
    score = expit(output[:, 1] - output[:, 0]) if score_type == "logit" else output[:, 1]
    called = (score >= 0.5).astype(int)
    fpr, tpr, _ = sk.roc_curve(truth, score, drop_intermediate=False)
    precision, recall, _ = sk.precision_recall_curve(truth, score)
    expected = {
        **dict(zip(("tn", "fp", "fn", "tp"), sk.confusion_matrix(truth, called).flat, strict=True)),
        "accuracy": sk.accuracy_score(truth, called),
        "precision": sk.precision_score(truth, called, zero_division=np.nan),
        "npv": sk.precision_score(truth, called, pos_label=0, zero_division=np.nan),
        "recall": sk.recall_score(truth, called),
        "specificity": sk.recall_score(truth, called, pos_label=0),
        "fpr": 1 - sk.recall_score(truth, called, pos_label=0),
        "f1": sk.f1_score(truth, called),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, called),
        "mcc": sk.matthews_corrcoef(truth, called) if np.ptp(called) else np.nan,
        "roc_auc": sk.roc_auc_score(truth, score),
        "average_precision": sk.average_precision_score(truth, score),
        "log_loss": sk.log_loss(truth, score),
        "brier": sk.brier_score_loss(truth, score),
        "ece": slow_ece(score, truth),
        "recall_at_specificity_0.8": tpr[fpr <= 0.2].max(),
        "recall_at_fpr_0.1": tpr[fpr <= 0.1].max(),
        "recall_at_precision_0.7": recall[precision >= 0.7].max(),
        "fnr": 1 - sk.recall_score(truth, called),
        "selection_rate": called.mean(),
        "kappa": sk.cohen_kappa_score(truth, called),
    }
    expected["lr_positive"], expected["lr_negative"] = sk.class_likelihood_ratios(truth, called)
    overall = {name: v for (name, by_class), v in found.items() if not by_class}
    # scikit-learn lacks these; test_clinical_references.py holds them to other tools.
    del overall["calibration_slope"], overall["calibration_intercept"]
    assert_same(overall, expected)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("score_type", ["probability", "logit"])
def test_multiclass_metrics_agree_with_scikit_learn(score_type, seed):
    truth, output, classes = draw("multiclass", score_type, seed)
    truth[:2] = 0, 1
    found = everything(prepared("multiclass", score_type, truth, output, classes))
    scores = softmax(output, axis=1) if score_type == "logit" else output
    called, labels, present = output.argmax(axis=1), np.arange(classes), np.unique(truth)
    one_hot = np.eye(classes)[truth]
    # scikit-learn gives ties to the later class, so turn the classes round.
    top2 = sk.top_k_accuracy_score(classes - 1 - truth, output[:, ::-1], k=2, labels=labels)
    expected = {
        "accuracy": sk.accuracy_score(truth, called),
        "top2_accuracy": top2,
        "balanced_accuracy": sk.balanced_accuracy_score(truth, called),
        "mcc": sk.matthews_corrcoef(truth, called) if np.ptp(called) else np.nan,
        "kappa": sk.cohen_kappa_score(truth, called),
        "log_loss": sk.log_loss(truth, scores, labels=labels),
        "brier": sk.brier_score_loss(truth, scores, labels=labels),
        "ece": slow_ece(scores.max(axis=1), called == truth),
    }
    for kind in ("macro", "micro", "weighted"):
        rates = sk.precision_recall_fscore_support(truth, called, average=kind, zero_division=0)
        names = (f"{name}_{kind}" for name in ("precision", "recall", "f1"))
        expected |= dict(zip(names, rates[:3], strict=True))
        used = labels if kind == "micro" else present
        for name, oracle in (
            ("roc_auc", sk.roc_auc_score),
            ("average_precision", sk.average_precision_score),
        ):
            expected[f"{name}_{kind}"] = oracle(one_hot[:, used], scores[:, used], average=kind)
    assert_same({name: found[name, False] for name in expected}, expected)
    rates = sk.precision_recall_fscore_support(truth, called, labels=labels, zero_division=np.nan)
    for name, rate in zip(("precision", "recall", "f1"), rates, strict=False):
        assert found[name, True] == approx(rate, nan_ok=True)


def slow_ece(forecast, came_true):
    gaps = [0.0] * 15
    for said, seen in zip(forecast, came_true, strict=True):
        gaps[min(int(said * 15), 14)] += seen - said
    return sum(map(abs, gaps)) / len(forecast)
