"""Each model may say what its own scores are."""

import numpy as np
import pytest

import evalpipe

PROBABILITIES = np.array([[0.8, 0.2], [0.4, 0.6], [0.45, 0.55], [0.1, 0.9]])


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_logits_and_probabilities_of_one_model_compare_as_equal(task):
    truth, logits = np.array([0, 0, 1, 1]), np.log(PROBABILITIES) + 2
    if task == "multilabel":
        truth, logits = np.eye(2, dtype=int)[truth], np.log(PROBABILITIES / (1 - PROBABILITIES))
    config = {"task": task, "truth": truth, "intervals": False, "score_type": "probability"}
    config["predictions"] = {"data": logits, "score_type": "logit"}
    results = evalpipe.evaluate(config | {"baselines": {"old": PROBABILITIES}})
    differences = [entry.difference for entry in results.comparisons["old"].metrics.values()]
    assert results.method.settings["scores"] == "logit"
    assert [d for d in differences if d is not None] == pytest.approx([0] * len(differences))


def test_the_truth_has_no_score_type():
    truth = {"data": [0, 1], "score_type": "logit"}
    with pytest.raises(evalpipe.InputError, match="only a model has scores"):
        evalpipe.evaluate({"task": "binary", "truth": truth, "predictions": [0, 1]})
