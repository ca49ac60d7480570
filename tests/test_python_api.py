import re
from pathlib import Path

import evalpipe
from tests.refusals import refused
from tests.small_case import write_case


def test_the_public_names_are_these_and_all_load():
    public = {"CustomMetric", "DoubtWarning", "Evaluator", "InputError", "MachineError", "Results"}
    public |= {"SuiteResults", "evaluate", "load_config", "verify", "__version__"}
    assert set(evalpipe.__all__) == public
    assert all(getattr(evalpipe, name) for name in public)


def test_a_loaded_config_can_be_changed_and_evaluated_without_writing(write):
    config = evalpipe.load_config(write_case(write))
    results = evalpipe.evaluate(config | {"threshold": 0.15})
    assert results.metrics["recall"].value == 1
    assert [path.name for path in Path().iterdir()] == ["project"]


def test_the_record_gives_frames_a_flat_dict_and_a_notebook_table(write):
    extra = "classes: ['<b>', 양성]\nslices: [{column: label, bins: [1]}]\n"
    results = evalpipe.evaluate(write_case(write, extra + "criteria: [{metric: fp, max: 1}]\n"))
    assert results.to_frame().filter(metric="accuracy")["value"].item() == 0.7
    assert results.to_frame("classes").filter(metric="recall")["value"].to_list() == [4 / 6, 0.75]
    assert results.to_frame("criteria").row(0)[:3] == ("fp <= 1", "fail", 2)
    assert results.to_frame("comparisons").is_empty()
    flat = results.to_flat_dict()
    assert flat["recall"] == flat["classes/양성/recall"] == flat["slices/label/gte1/recall"] == 0.75
    assert "slices/label/lt1/recall" not in flat
    assert all(re.fullmatch(r"[\w./ -]+", key) for key in flat)
    assert "<td>0.75</td>" in results._repr_html_() and "<b>" not in results._repr_html_()


def test_bad_input_raises_input_error():
    with refused("invalid_setting", r"'binary'\?"):
        evalpipe.evaluate({"task": "binry", "truth": "a", "predictions": "b"})
