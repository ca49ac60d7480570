"""Configs as typed, their faults, `extends`, `--set` and the limits."""

import random

import pytest

from evalpipe import InputError
from evalpipe.config.loading import load, shipped_benchmarks
from evalpipe.model import limits
from tests.refusals import refused

FILES = "truth: t.csv\npredictions: p.csv\n"
BINARY, MULTICLASS = f"task: binary\n{FILES}", f"task: multiclass\n{FILES}"
DETECTION = f"task: detection\n{FILES}protocol: coco\n"


@pytest.fixture
def settings(write):
    return lambda text, *overrides: load(write("a.yaml", text), overrides).settings


@pytest.fixture
def fault(settings):
    def message(text, *overrides):
        with pytest.raises(InputError) as caught:
            settings(text, *overrides)
        return str(caught.value)

    return message


def test_labels_keep_the_text_as_typed(settings):
    typed = ["no", "yes", "010", "1.10", "null", "2020-01-02", "1:30"]
    assert settings(f"{MULTICLASS}classes: [{', '.join(typed)}]").classes == typed
    assert settings(f"{BINARY}positive: Yes\nname: 1.10").name == "1.10"
    assert settings(f"{MULTICLASS}classes: {{01: on}}").classes == {"01": "on"}


def test_values_are_parsed_by_their_field(settings):
    assert settings(f"{BINARY}threshold: 1e-3").threshold == 0.001
    assert settings(f"{DETECTION}iou: 0.5:0.95").iou.count == 10
    assert settings(f"{DETECTION}iou: 0.5").iou == [0.5]
    assert settings(f"task: Multi-Class\n{FILES}intervals: no").intervals is False


def test_the_resolved_config_shows_what_a_comment_cut_off(write):
    loaded = load(write("a.yaml", f"{BINARY}declared:\n  model: model #3\n"))
    assert "{model: model}" in loaded.to_yaml()


@pytest.mark.parametrize(
    ("text", "code", "facts"),
    [
        (f"{DETECTION}iou: 50:55", "invalid_setting", ["line 5", "at most 1"]),
        (f"{DETECTION}iou: 0", "invalid_setting", ["at most 1"]),
        (f"{DETECTION}iou: 0.5:0.92", "invalid_setting", ["line 5", "steps of 0.05"]),
        (f"{BINARY}threshold: 0,5", "invalid_setting", ["line 4", "decimal point"]),
        (f"{BINARY}threshold: .nan", "invalid_setting", ["line 4"]),
        (
            f"{BINARY}threshold: 0.1\nthreshold: 0.9",
            "config_syntax",
            ["a.yaml, line 5", "'threshold'.*line 4"],
        ),
        (f"{BINARY}treshold: 0.9", "unknown_key", ["a.yaml, line 4", r"'threshold'\?"]),
        (f"{BINARY}treshold:", "unknown_key", ["line 4", r"'threshold'\?"]),
        (f"{BINARY}report:\n  langauge: ko", "unknown_key", ["line 5", r"'language'\?"]),
        (
            f"{BINARY}criteria:\n- {{metric: f1, clas: a, min: 1}}",
            "unknown_key",
            ["line 5", "'class'"],
        ),
        (
            f"{BINARY}baselines:\n  v1: {{path: b, colums: x}}",
            "unknown_key",
            ["line 5", "'columns'"],
        ),
        (
            f"{DETECTION}threshold: 0.9",
            "unknown_key",
            ["line 5", "'threshold'", "'score_threshold'"],
        ),
        (
            f"{BINARY}criteria: [{{metric: f1, min: 1, baseline: v}}]",
            "conflicting_settings",
            ["line 4", "'v'"],
        ),
        (f"{BINARY}metadata: {{sheet: abc}}", "invalid_setting", ["line 4", "`path`"]),
        (f"task: detection\n{FILES}", "conflicting_settings", ["`protocol:`"]),
        (
            'task: binary\ntruth: "C:\\new\\test.csv"\npredictions: p',
            "invalid_setting",
            ["line 2", "backslash"],
        ),
        (
            'task: binary\ntruth: "C:\\data\\x.csv"\npredictions: p',
            "config_syntax",
            ["line 2", "backslash"],
        ),
        (
            'task: binary\ntruth: "C:\\Users\\x.csv"\npredictions: p',
            "config_syntax",
            ["line 2", "backslash"],
        ),
        (f'{BINARY}name: "\\ud800"', "invalid_setting", ["line 4"]),
        ("# nothing\n", "config_syntax", ["empty"]),
        ("- a", "config_syntax", ["mapping"]),
        (
            f"{BINARY}name: !!python/object/apply:os.getcwd []",
            "config_syntax",
            ["line 4", "os.getcwd"],
        ),
        (f"{BINARY}name: 개".encode("cp949"), "wrong_encoding", ["UTF-8"]),
        ("extends: cifar-10", "file_not_found", [r"'cifar10'\?"]),
        ("extends: cifar10@99", "invalid_setting", ["version 99"]),
        ("extends: a.yaml", "invalid_setting", ["`extends`", "limit"]),
        (f"extends: {'x' * 300}", "file_not_found", ["line 1"]),
    ],
)
def test_a_fault_is_named_with_its_place_and_fix(settings, text, code, facts):
    with refused(code, *facts):
        settings(text)


def test_all_faults_are_named_at_once(settings):
    with refused("invalid_setting", "line 5") as caught:
        settings(f"{BINARY}top_k: 3\nintervals: {{level: 95}}\nslics: a")
    unknown = {problem.place for problem in caught.value.problems if problem.code == "unknown_key"}
    assert unknown == {"a.yaml, line 4", "a.yaml, line 6"}


def test_an_unknown_key_lists_the_choices_only_when_they_are_few(fault):
    assert "'baselines'" not in fault(f"{BINARY}qqq: 1")
    assert "'resamples'" in fault(f"{BINARY}intervals: {{qqq: 1}}")


def test_paths_start_from_the_file_that_names_them(write, tmp_path):
    write("base/b.yaml", "task: binary\ntruth: data\\t.csv\n")
    path = write("mine/a.yaml", "extends: ../base/b.yaml\npredictions: p.csv")
    loaded = load(path, ["metadata=m #1.csv"]).settings
    assert loaded.truth.path == str(tmp_path / "base/data/t.csv")
    assert loaded.predictions.path == str(tmp_path / "mine/p.csv")
    assert loaded.metadata.path == str(tmp_path / "m #1.csv")


def test_mappings_merge_lists_replace_and_null_removes(write, settings):
    base = "task: multiclass\ntruth: {label_map: {a: b}}\ntop_k: [1, 5]\nscore_type: logit\nname: b"
    write("b.yaml", base)
    found = settings(f"extends: b.yaml\n{FILES}top_k: [2]\nscore_type: null")
    assert (found.truth.label_map, found.top_k, found.score_type) == ({"a": "b"}, [2], None)
    assert found.name == "a"


def test_a_fault_in_a_parent_names_the_parent(write, fault):
    write("b.yaml", "task: binary\ntreshold: 1")
    assert "b.yaml, line 2" in fault(f"extends: b.yaml\n{FILES}")


def test_set_overrides_the_file(settings, fault):
    text = f"{BINARY}threshold: 0.3\nreport: {{title: T}}"
    found = settings(
        text, "threshold=null", "report.language=ko", "metrics=[f1, mcc]", "positive=010"
    )
    assert (found.threshold, found.metrics, found.positive) == (None, ["f1", "mcc"], "010")
    assert (found.report.title, found.report.language) == ("T", "ko")
    assert "--set treshold=1: unknown key" in fault(text, "treshold=1")
    assert "KEY=VALUE" in fault(text, "threshold")
    assert "KEY=VALUE" in fault(text, "threshold=")


def test_only_a_real_change_departs_from_a_benchmark(settings):
    text = f"extends: cifar10\n{FILES}"
    assert settings(f"{text}top_k: [1, 5]\nslices: site").benchmark.overridden == {}
    changed = settings(f"{text}on_missing: exclude", "top_k=3").benchmark.overridden
    assert changed == {"on_missing": ("error", "exclude"), "top_k": ("[1, 5]", "[3]")}


@pytest.mark.parametrize("name", shipped_benchmarks())
def test_the_resolved_config_loads_as_itself(write, name):
    first = load(
        write("a.yaml", f"extends: {name}\n{FILES}declared: {{model: 010, issuer: 'null'}}")
    )
    assert load(write("b.yaml", first.to_yaml())).settings == first.settings


def test_limits(fault):
    assert f"{limits.CONFIG_BYTES:,} bytes" in fault(BINARY + "#" * limits.CONFIG_BYTES)
    assert "nesting" in fault(f"{BINARY}name: {'[' * 40}{']' * 40}")
    assert "nesting" in fault(f"{BINARY}name: &a [*a]")
    layers = "".join(f"k{i + 1}: &k{i + 1} [{f'*k{i}, ' * 9}]\n" for i in range(9))
    assert "aliases expand" in fault(f"k0: &k0 x\n{layers}")


def test_a_damaged_config_loads_or_gives_a_clear_error(settings):
    whole = (
        f"extends: coco-val2017\n{FILES}iou: {{start: 0.5, stop: 0.9, step: 0.1}}\n"
        "classes: {1: a}\nbaselines:\n  v1: {path: b.json, label_map: {1: 2}}\n"
        "slices: [a, {column: b, bins: [1, 2]}]\ncriteria:\n  - {metric: map, min: 0.4}\n"
    ).encode()
    rng, refusals = random.Random(0), 0
    for _ in range(200):
        data = bytearray(whole[: rng.randrange(len(whole))] if rng.random() < 0.3 else whole)
        if data:
            data[rng.randrange(len(data))] = rng.choice(b"\n\t\0\xff :,-[]{}&*!|\"'#~?0")
        try:
            assert settings(bytes(data)).task == "detection"
        except InputError as error:
            assert ".yaml" in str(error)
            refusals += 1
    assert 50 < refusals < 200
