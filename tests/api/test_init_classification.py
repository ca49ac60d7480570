"""`init` on the layouts in which classifiers' truth and output are kept."""

from pathlib import Path

import pytest

from tests.tasks.classification.test_layouts import ONE_HOT, OUTPUT, TOP_K

CONFIG = Path("evalpipe.yaml")
LABELS = "id,label\na,cat\nb,dog\nc,fox\nd,owl\n"
PREDICTED = "id,predicted\na,cat\nb,dog\nc,fox\nd,cat\n"
FOLDERS = {f"t/{name}": name for name in ("cat/a.png", "dog/b.png", "fox/c.png", "owl/d.png")}
OWN_SCORE = "id,target,prediction_label,prediction_score\n1,1,1,.9\n2,0,0,.8\n3,1,0,.6\n4,0,0,.7\n"


@pytest.mark.parametrize(
    ("files", "arguments", "metric", "value"),
    [
        (FOLDERS | {"p.csv": PREDICTED}, ["t", "p.csv"], "accuracy", 0.75),
        (FOLDERS | {f"p/{k}.json": v for k, v in OUTPUT.items()}, ["t", "p"], "accuracy", 0.5),
        (
            {"t.csv": ONE_HOT, "p.csv": "id,cat,dog,fox\na,1,0,0\nb,0,1,0\nc,0,0,1\nd,1,0,0\n"},
            ["t.csv", "p.csv"],
            "accuracy",
            0.75,
        ),
        *(
            ({"t.csv": LABELS, name: TOP_K[name]}, ["t.csv", name], "top2_accuracy", 0.75)
            for name in ("records.json", "mapping.json", "in_order.json", "wide.csv")
        ),
        ({"s.csv": OWN_SCORE}, ["s.csv", "s.csv"], "roc_auc", 1),
        (
            {"s.csv": "파일명,정답,신뢰도\na1,불량,92.0%\na2,정상,10%\na3,정상,55%\n합계,3,\n"},
            ["s.csv", "s.csv"],
            "accuracy",
            2 / 3,
        ),
    ],
)
def test_the_config_runs_as_written(cli, run, write, files, arguments, metric, value):
    for name, content in files.items():
        write(name, content)
    assert cli("init", *arguments).status == 0
    done = run(CONFIG, "--set", "intervals=false", "--strict")
    assert (done.status, done.value(metric)) == (0, value)


def test_init_does_not_choose_between_two_truths(cli, write):
    write("s.csv", "id,target,Label,Score\n1,1,0,0.4\n2,0,0,0.2\n3,1,1,0.9\n")
    cli("init", "s.csv", "s.csv")
    assert "cannot run yet" in CONFIG.read_text(encoding="utf-8")
    assert "could each be the label" in cli("check", CONFIG).stderr
