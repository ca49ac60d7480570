import pytest

from evalpipe import load_config
from evalpipe.config.metric_names import _folded, as_limit, own_name
from evalpipe.model.wording import ANY_LANGUAGE, words
from tests.small_case import write_case


@pytest.mark.parametrize(
    ("word", "name"),
    [
        ("Sensitivity", "recall"),
        ("PPV", "precision"),
        ("AUROC", "roc_auc"),
        ("ROC-AUC", "roc_auc"),
        ("민감도", "recall"),
        ("양성예측도", "precision"),
        ("특이도", "specificity"),
        ("F1-score", "f1"),
        ("mAP@0.5", "map50"),
        ("mAP@.50", "map50"),
        ("mAP@[.5:.95]", "map50_95"),
        ("mAP50-95", "map50_95"),
        ("Mean IoU", "miou"),
        ("F1, by sample", "f1_samples"),  # a label that only earlier reports print
        ("macro F1", "f1_macro"),
        ("sensitivity_weighted", "recall_weighted"),
        ("Top-5", "top5_accuracy"),
        ("AR@100", "mar100"),
        ("sensitivity_at_specificity_0.95", "recall_at_specificity_0.95"),
        ("ppv_at_prevalence_0.01", "precision_at_prevalence_0.01"),
        ("AP50", "ap50"),
        ("top1_error", "top1_error"),
        ("recall_at_fpr_0.001", "recall_at_fpr_0.001"),
        ("mAP@0.6", "map@0.6"),
        ("sensitivty", "sensitivty"),
    ],
)
def test_a_word_and_its_metric(word, name):
    assert own_name(word) == name


def test_no_alias_has_two_meanings_or_hides_a_metric():
    aliases = words(ANY_LANGUAGE, "aliases")["names"]
    meanings = {(_folded(word), name) for name, others in aliases.items() for word in others}
    assert len(dict(meanings)) == len(meanings)
    assert [word for name in aliases for word in aliases[name] if own_name(word) != name] == []


@pytest.mark.parametrize(
    ("text", "limit"), [("85%", 0.85), ("57.7 %", 0.577), ("-1.1%p", -0.011), ("90\uff05", 0.9)]
)
def test_a_percentage_is_the_decimal_to_the_last_bit(text, limit):
    assert as_limit(text) == limit


def test_users_words_give_the_same_run(run, write):
    theirs = (
        "metrics: [Sensitivity, ppv]\noperating_points: [{PPV: 60%}]\n"
        "criteria: [{metric: 민감도, min: 75%}, {metric: ppv, min: 61%}]\n"
    )
    ours = (
        "metrics: [recall, precision]\noperating_points: [{precision: 0.6}]\n"
        "criteria: [{metric: recall, min: 0.75}, {metric: precision, min: 0.61}]\n"
    )
    results = run(write_case(write, theirs)).results
    assert [c["verdict"] for c in results["criteria"]] == ["pass", "fail"]
    assert results == run(write_case(write, ours)).results


@pytest.mark.parametrize(
    ("keys", "word", "name"),
    [
        ({"protocol": "coco"}, "mAP@0.5:0.95", "map"),
        ({"protocol": "coco"}, "mAP@0.5", "map50"),
        ({"protocol": "coco", "iou": 0.5}, "mAP@0.5:0.95", "map50_95"),
        ({"protocol": "voc2012"}, "mAP@0.5", "map"),
        ({"protocol": "voc2012", "iou": 0.7}, "mAP@0.5", "map50"),
        ({"protocol": "voc2012"}, "mAP@0.5:0.95", "map50_95"),
        ({"protocol": "imagenet"}, "mAP@0.5", "map50"),
    ],
)
def test_an_iou_in_a_name_means_map_only_at_that_iou(keys, word, name):
    config = {"task": "detection", "truth": "t.json", "predictions": "p.json", **keys}
    assert load_config(config | {"metrics": [word]})["metrics"] == [name]


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ("{metric: sensitivty, min: 0.5}", "Choose from 'tp'"),
        ("{metric: fn, max: 5%}", "'fn' is not a proportion"),
        ("{metric: recall, min: 85}", "0.9 or 90%"),
    ],
)
def test_what_cannot_be_meant_is_refused_without_a_guess(run, write, criterion, message):
    done = run(write_case(write, f"criteria: [{criterion}]"))
    assert (done.status, message in done.stderr, "Did you" in done.stderr) == (2, True, False)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"iou": 0.5}, "is therefore the standard `map50`"),
        ({"iou": 0.6}, "cannot be compared"),
        ({"iou": 0.5, "max_detections": 5}, "cannot be compared"),
    ],
)
def test_coco_at_one_standard_iou_is_said_to_be_that_metric(run, write, keys, words):
    write("boxes.csv", "image,label,xmin,ymin,xmax,ymax\na,cat,0,0,9,9\n")
    write("found.csv", "image,label,xmin,ymin,xmax,ymax,score\na,cat,0,0,9,8,0.9\n")
    config = {"task": "detection", "protocol": "coco", "truth": "boxes.csv", "intervals": False}
    done = run(config | {"predictions": "found.csv"} | keys)
    assert words in done.findings["departures"]["message"]
