import numpy as np


def test_a_no_break_space_is_a_space(run, write):
    write("rows.csv", "label,predicted\nred fox,red\xa0fox\ncat,cat\n")
    done = run({"task": "multiclass", "truth": "rows.csv", "predictions": "rows.csv"})
    assert (list(done.results["classes"]), done.value("accuracy")) == (["cat", "red fox"], 1)


def test_decimal_commas_do_not_hide_an_unknown_header(run, write):
    write("rows.csv", "case;risk\np3;0,9\np1;0,2\n")
    done = run({"task": "binary", "truth": "rows.csv", "predictions": "rows.csv"})
    assert (done.status, "the columns are 'case', 'risk'" in done.stderr) == (2, True)


def test_a_fraction_among_labels_is_no_new_class(run):
    np.save("truth.npy", [0, 1, 2, 1])
    np.save("predicted.npy", [0.1, 2, 1, 1])
    done = run({"task": "multiclass", "truth": "truth.npy", "predictions": "predicted.npy"})
    assert (done.status, "scores, not classes: '0.1'" in done.stderr) == (2, True)
