import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import chi2, ttest_rel

import evalpipe
from tests.conftest import EXAMPLES
from tests.small_case import write_case
from tests.tasks.detection.scenes import data_set


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_stored_evidence_gives_the_paired_test_of_a_live_baseline(cli, run, example):
    config = evalpipe.load_config(example) | {"criteria": [], "slices": []}
    config["intervals"] = {"resamples": 40}
    [(name, baseline)] = config["baselines"].items()
    model = run(config)
    key = "values" if "values" in config else "predictions"
    weaker = run(config | {"name": "weaker", key: baseline, "baselines": {}})
    assert cli("compare", weaker.folder, model.folder, "--out", "board").status == 0
    board = json.loads(Path("board/leaderboard.json").read_bytes())
    assert [entry["name"] for entry in board["runs"]] == [example.stem, "weaker"]
    live, stored = model.results["comparisons"][name]["metrics"][board["metric"]], board["runs"][1]
    assert stored["behind"]["ci"] == pytest.approx(live["ci"], abs=1e-12)
    assert stored["behind"]["p_value"] == pytest.approx(live["p_value"], abs=1e-12)
    assert "weaker" in Path("board/leaderboard.html").read_text(encoding="utf-8")


def test_runs_without_evidence_are_ranked_without_a_test(cli, run, write):
    bare = ("--set", "intervals=false", "--set", "metrics=[accuracy]")
    config = write_case(write)
    assert (
        cli("compare", run(config, *bare).folder, run(config, *bare).folder, "--out", "b").status
        == 0
    )
    runs = json.loads(Path("b/leaderboard.json").read_bytes())["runs"]
    assert [entry["rank"] for entry in runs] == [1, 1]
    assert runs[1]["behind"] == {"baseline": 0.7, "difference": 0}


def test_another_method_or_a_truth_without_evidence_is_refused_by_name(cli, run, write):
    config = write_case(write)
    first = run(config).folder
    done = cli("compare", first, run(config, "--set", "threshold=0.3").folder)
    assert (done.status, "its threshold is 0.3" in done.stderr) == (2, True)
    truth = config.parent / "data/truth.csv"
    truth.write_text(truth.read_text().replace("s0,1", "s0,0").replace("s9,0", "s9,1"))
    done = cli("compare", first, run(config, "--set", "diagnostics=false").folder)
    assert (done.status, "its truth (SHA-256)" in done.stderr) == (2, True)


def test_the_order_of_an_image_list_does_not_set_runs_apart(cli, run, write):
    config = {"task": "detection", "protocol": "coco", "intervals": False}
    cat = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 50, 50]}
    found = write("p.json", [cat | {"bbox": [12, 10, 50, 50], "score": 0.9}])
    config |= {"truth": write("t.json", data_set([cat], 3)), "predictions": found}
    first, reordered, other = (
        run(config | {"image_list": write("list.txt", names)}).folder
        for names in ("im001\nim002", "im002\nim001", "im001\nim003")
    )
    assert cli("compare", first, reordered, "--out", "board").status == 0
    assert "its image_list is" in cli("compare", first, other).stderr


def test_sizes_from_other_photographs_are_refused(cli, run, write, tmp_path):
    write("labels/a.txt", "0 0.5 0.5 0.2 0.2")
    write("found/a.txt", "0 0.5 0.5 0.2 0.2 0.9")
    config = {"task": "detection", "protocol": "coco", "intervals": False, "classes": ["cat"]}
    config["truth"] = {"path": tmp_path / "labels", "format": "yolo"}
    config["predictions"] = {"path": tmp_path / "found", "format": "yolo"}
    folders = []
    for name, side in (("photos", 640), ("copies", 640), ("thumbnails", 64)):
        (tmp_path / name).mkdir()
        Image.new("RGB", (side, side)).save(tmp_path / name / "a.png")
        folders.append(run(config | {"images": tmp_path / name}).folder)
    assert cli("compare", *folders[:2], "--out", "board").status == 0
    done = cli("compare", folders[0], folders[2])
    assert (done.status, "its images (SHA-256)" in done.stderr) == (2, True)


def test_another_truth_in_the_same_file_is_refused(cli, run, write):
    """Both readings have the same digest, samples and class sizes."""
    readers = {"a": [0, 1], "b": [1, 0]}
    rows = {r: [{"id": f"s{i}", "label": y} for i, y in enumerate(ys)] for r, ys in readers.items()}
    truth = {"path": str(write("t.json", rows)), "format": "json"}
    config = {"task": "binary", "predictions": write("p.csv", "id,score\ns0,0.2\ns1,0.9\n")}
    first, second = (
        run(config | {"truth": truth | {"records": f"$.{reader}[*]"}}).folder for reader in readers
    )
    done = cli("compare", first, second)
    assert (done.status, "its truth.records is $.b[*]" in done.stderr) == (2, True)


def test_the_same_weights_on_other_samples_are_refused(cli, run, write):
    config = write_case(write, "weights: w\nmetadata: data/weights.csv\n")

    def folder(heavy, order):
        rows = "".join(f"s{i},{5 if i == heavy else 1}\n" for i in order)
        write("project/data/weights.csv", "id,w\n" + rows)
        return run(config).folder

    first = folder(0, range(10))
    assert cli("compare", first, folder(0, reversed(range(10))), "--out", "board").status == 0
    assert "its weights is" in cli("compare", first, folder(3, range(10))).stderr


@pytest.mark.parametrize("accept", [{}, {"looks_multilabel": "One class, with two names"}])
def test_a_doubt_is_shown_until_it_is_accepted(cli, run, write, accept):
    labels = write("t.csv", "id,label\n1,cat\n2,dog\n3,cat|dog\n")
    answers = write("p.csv", "id,predicted\n1,cat\n2,dog\n3,dog\n")
    config = {"task": "multiclass", "truth": labels, "predictions": answers, "intervals": False}
    folders = [run(config | {"name": name, "accept": accept}).folder for name in ("old", "new")]
    done = cli("compare", *folders, "--out", "board")
    page = Path("board/leaderboard.html").read_text(encoding="utf-8")
    assert done.status == (0 if accept else 1)
    assert ["new: a doubt" in done.stderr, "notice doubts" in page] == [not accept] * 2


def test_the_same_column_joining_other_samples_is_refused(cli, run, write):
    """Either way there are two patients, of whom one is positive."""
    rows = write("rows.csv", "id,label,score\na,1,0.9\nb,0,0.1\nc,0,0.2\nd,0,0.8\n")
    config = {"task": "binary", "truth": rows, "predictions": rows, "intervals": False}
    config |= {"aggregate": {"by": "patient", "score": "max"}}
    first, reordered, other = (
        run(config | {"metadata": write("m.csv", "id,patient\n" + text)}).folder
        for text in ("a,P\nb,P\nc,Q\nd,Q", "d,Q\nc,Q\nb,P\na,P", "a,P\nb,Q\nc,Q\nd,P")
    )
    assert cli("compare", first, reordered, "--out", "board").status == 0
    assert json.loads(Path("board/leaderboard.json").read_bytes())["samples"] == 2
    assert "the same 2 values of" in Path("board/leaderboard.html").read_text(encoding="utf-8")
    assert "its aggregate is patient #" in cli("compare", first, other).stderr


RED, BLUE = [255, 0, 0], [0, 0, 255]


@pytest.mark.parametrize("as_file", [False, True])
def test_swapped_colours_are_refused_though_the_classes_keep_their_sizes(cli, run, write, as_file):
    config = {"task": "segmentation", "intervals": False}
    for key, last in (("truth", BLUE), ("predictions", RED)):
        config[key] = Path(key).resolve()
        config[key].mkdir()
        pixels = [[RED, BLUE], [RED, BLUE], [RED, last]]
        Image.fromarray(np.array(pixels, np.uint8)).save(config[key] / "a.png")

    def folder(**colours):
        rows = "".join(f"{name},{r},{g},{b}\n" for name, (r, g, b) in colours.items())
        stated = write("colours.csv", "name,r,g,b\n" + rows) if as_file else colours
        return run(config | {"colors": stated}).folder

    first = folder(road=RED, sky=BLUE)
    assert cli("compare", first, folder(road=RED, sky=BLUE), "--out", "board").status == 0
    assert "its colors is" in cli("compare", first, folder(road=BLUE, sky=RED)).stderr


def test_a_column_of_the_truth_that_only_one_run_reads_is_refused(cli, run, write):
    truth = write("t.csv", "image,label,x,y,w,h,size\na,cat,0,0,9,9,20000\n")
    found = write("p.csv", "image,label,x,y,w,h,score\na,cat,0,0,9,9,0.9\n")
    config = {"task": "detection", "protocol": "coco", "predictions": found, "intervals": False}
    plain, spelled_out, with_area = (
        run(config | {"truth": {"path": str(truth), **keys}}).folder
        for keys in (
            {},
            {"columns": {"x": "x"}, "normalized": False},
            {"columns": {"area": "size"}},
        )
    )
    assert cli("compare", plain, spelled_out, "--out", "board").status == 0
    assert "its truth.columns.area is size" in cli("compare", plain, with_area).stderr
    assert "its truth.columns.area is not set" in cli("compare", with_area, plain).stderr


def test_classes_in_another_order_are_refused_only_if_they_rename_the_truth(cli, run, write):
    answers = write("p.csv", "id,predicted\n1,cat\n2,dog\n3,bird\n")

    def folders(truth, **keys):
        config = {"task": "multiclass", "truth": write("t.csv", "id,label\n" + truth)}
        config |= {"predictions": answers, "intervals": False, **keys}
        orders = ["cat", "dog", "bird"], ["dog", "cat", "bird"]
        return [run(config | {"classes": order}).folder for order in orders]

    assert cli("compare", *folders("1,cat\n2,dog\n3,bird"), "--out", "board").status == 0
    assert "for the samples '1', '2'" in cli("compare", *folders("1,0\n2,1\n3,2")).stderr
    bare = folders("1,0\n2,1\n3,2", diagnostics=False)
    assert "its numbering of classes is dog, cat, bird" in cli("compare", *bare).stderr


def test_raw_scores_without_a_threshold_are_ranked_beside_probabilities(cli, run, write):
    config = write_case(write)
    raw = run(config, "--set", "score_type=raw").folder
    assert cli("compare", run(config).folder, raw, "--out", "board").status == 0


def test_runs_of_one_name_on_shards_are_told_apart_by_the_first(cli, run, write):
    config = {"task": "binary", "name": "m", "truth": write("t.csv", "id,label\na,0\nb,1\n")}
    folders = []
    for model in ("old", "new"):
        shards = [str(write(f"{model}/{i}.csv", f"id,score\n{i},0.4\n")) for i in "ab"]
        folders.append(run(config | {"predictions": shards, "intervals": False}).folder)
    assert cli("compare", *folders, "--out", "board").status == 0
    runs = json.loads(Path("board/leaderboard.json").read_bytes())["runs"]
    assert [entry["name"] for entry in runs] == ["m (old)", "m (new)"]


def test_runs_that_may_lack_different_samples_need_their_evidence(cli, run, write):
    truth = write("t.csv", "id,label\na,1\nb,0\nc,0\n")

    def folder(second, diagnostics):
        found = write("p.csv", f"id,score\na,0.9\n{second},0.2\n")
        config = {"task": "binary", "truth": truth, "predictions": found, "intervals": False}
        return run(config | {"on_missing": "exclude", "diagnostics": diagnostics}).folder

    assert "nothing shows" in cli("compare", folder("b", False), folder("c", False)).stderr
    assert "other samples" in cli("compare", folder("b", True), folder("c", True)).stderr
    # They can be ranked, but what both left out may be the hard samples.
    done = cli("compare", folder("b", True), folder("b", True), "--out", "board")
    assert (done.status, "[excluded]" in done.stderr) == (1, True)


def test_groups_must_join_the_same_samples_under_any_names(cli, run, write):
    rows = write("rows.csv", "id,label,score\na,1,0.9\nb,0,0.1\nc,1,0.2\nd,0,0.8\n")
    config = {"task": "binary", "truth": rows, "predictions": rows}
    config |= {"intervals": {"group": "lot", "resamples": 20}}
    first, renamed, other = (
        run(config | {"metadata": write("m.csv", "id,lot\n" + text)}).folder
        for text in ("a,P\nb,P\nc,Q\nd,Q", "a,Y\nb,Y\nc,X\nd,X", "a,P\nb,Q\nc,Q\nd,P")
    )
    assert cli("compare", first, renamed, "--out", "board").status == 0
    assert "joins other samples" in cli("compare", first, other).stderr


def answers(wrong):
    """Of 40 samples with alternating labels, the first `wrong` are wrong."""
    return "id,predicted\n" + "".join(f"s{i},{(i + (i < wrong)) % 2}\n" for i in range(40))


@pytest.fixture
def labelled(write):
    def config(wrong, corrected=0, **keys):
        truth = write("t.csv", answers(corrected).replace("predicted", "label"))
        found = write(f"p{wrong}.csv", answers(wrong))
        base = {"task": "binary", "truth": truth, "predictions": found, "metrics": ["accuracy"]}
        return base | {"name": f"m{wrong}"} | keys

    return config


def board():
    return json.loads(Path("board/leaderboard.json").read_bytes())


def test_every_pair_is_tested_and_each_row_links_to_its_run(cli, run, labelled):
    folders = [run(labelled(wrong)).folder for wrong in (14, 2, 3)]
    assert cli("compare", *folders, "--out", "board").status == 0
    best, second, _ = board()["runs"]
    assert (best["better_than"], second["better_than"]) == (["m14"], ["m14"])
    assert second["ahead_of"]["m14"]["p_value"] == pytest.approx(chi2.sf(11, 1))
    assert 'href="../run1/results.json"' in Path("board/leaderboard.html").read_text("utf-8")


def test_corrected_labels_are_counted_and_rule_out_a_test(cli, run, labelled):
    folders = run(labelled(8)).folder, run(labelled(5, corrected=3)).folder
    done = cli("compare", *folders, "--out", "board")
    older = board()["runs"][1]
    assert (done.status, older["relabelled"], "p_value" in older["behind"]) == (0, 3, False)
    assert "differs for 3 samples" in done.stdout


def test_a_corrected_box_is_counted_though_its_class_is_the_same(cli, run, write):
    def folder(width):
        truth = f"image,label,x,y,w,h\na,cat,0,0,{width},9\nb,cat,0,0,9,9\nc,cat,5,5,9,9\n"
        found = write("p.csv", "image,label,x,y,w,h,score\na,cat,0,0,9,9,0.9\n")
        config = {"task": "detection", "protocol": "coco", "intervals": False}
        return run(config | {"truth": write("t.csv", truth), "predictions": found}).folder

    cli("compare", folder(9), folder(10), "--out", "board")
    assert board()["runs"][1]["relabelled"] == 1


def test_suites_are_shown_release_by_release(cli, run, labelled):
    def release(wrong, corrected=0):
        config = labelled(
            wrong[0], corrected, name="gate", repeats=wrong, predictions="p$repeat.csv"
        )
        for repeat, count in enumerate(wrong, 1):
            Path(f"r{repeat}.csv").write_text(answers(count))
        items = {"once": {"predictions": "r1.csv"}, "seeds": {"predictions": "r$repeat.csv"}}
        return run(config | {"items": items, "repeats": [1, 2, 3]}, "-j", 1).folder

    wrong = [12, 10, 13], [4, 5, 3], [6, 7, 5]
    folders = release(wrong[0]), release(wrong[1]), release(wrong[2], corrected=2)
    assert cli("compare", *folders, "--out", "board").status == 0
    once, seeds = (list(board()["items"][name]["accuracy"].values()) for name in ("once", "seeds"))
    assert [step["mean"]["value"] for step in once] == [0.7, 0.9, 0.9]
    assert once[1]["change"]["p_value"] == pytest.approx(chi2.sf(8, 1))
    assert seeds[1]["change"]["p_value"] == pytest.approx(ttest_rel(*wrong[:2]).pvalue)
    assert (seeds[1]["change"]["change"], seeds[2]["relabelled"]) == ("better", 2)
    assert "p_value" not in seeds[2]["change"]
    assert cli("compare", folders[0], folders[0] / "items/once").codes == ["not_comparable"]
