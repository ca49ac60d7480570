import re

import numpy as np
import pytest
from pypdf import PdfReader

from evalpipe.report.language import Words
from tests.conftest import EXAMPLES
from tests.report.pages import first_page, read, text_of, topic
from tests.small_case import write_case


def pages_of(done):
    assert done.folder.is_dir(), done.stderr
    pages = PdfReader(done.folder / "report.pdf").pages
    return ["".join(page.extract_text().split()) for page in pages]


def test_the_example_is_a_short_korean_lab_report(run, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1767283200")  # 2026-01-01 16:00 UTC
    done = run(EXAMPLES / "lab/short-ko.yaml", "--set", "intervals.resamples=20", formats="pdf")
    pages = pages_of(done)
    assert len(pages) <= 4 and all("예시-0001" in page for page in pages)
    # 78 of the 85 malignant cases are found.
    for expected in ("민감도≥90%91.76%", "78/85", "2026-01-0201:00:00", "시험대상모델†"):
        assert expected in pages[0]
    assert "13이상15미만" in "".join(pages) and "to<" not in "".join(pages)
    assert "시험자(시험자성명)" in pages[-1] and "끝" in pages[-1]


def test_a_short_report_of_a_large_case_has_four_pages_and_a_first_that_fits(run, write):
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 40
    ours, theirs = (
        np.where(rng.random(600) < p, truth, rng.integers(0, 40, 600)) for p in (0.8, 0.6)
    )
    rows = [
        f"class {truth[i]},class {ours[i]},site {i % 13},{'FM'[i % 7 % 2]}\n" for i in range(600)
    ]
    write("rows.csv", "label,predicted,site,sex\n" + "".join(rows))
    write("old.csv", "predicted\n" + "".join(f"class {label}\n" for label in theirs))
    keys = "report_number issuer customer test_dates place environment tester approver model"
    keys += " dataset labelling separation limitations replaces amendment_reason"
    config = {"task": "multiclass", "truth": "rows.csv", "predictions": "rows.csv"}
    config |= {"baselines": {"old": "old.csv"}, "slices": ["site", "sex"]}
    config |= {"criteria": [{"metric": "recall", "class": "each", "min": 0.7}]}
    config |= {"declared": dict.fromkeys(keys.split(), "A statement of an ordinary length")}
    config["declared"]["replaces"] = "The number of an earlier report"
    config |= {"intervals": {"resamples": 20}, "report": {"length": "short", "percent": True}}
    pages = pages_of(run(config, formats="pdf"))
    assert len(pages) <= 4 and pages[1].startswith("1Aboutthemodel")


def test_declarations_marks_and_one_line_for_the_rest(run, write):
    declared = "{issuer: I, model: M, test_dates: [2026-03-02, 2026-03-04], extra: {Order: 007}, "
    done = run(write_case(write, f"declared: {declared}from_customer: [Order]}}"), formats="html")
    text = topic(done, "declared")
    assert "Test dates | 2026-03-02, 2026-03-04 | Model | M | Order † | 007 |" in text
    assert text.count("Not provided") == 1 and "† Supplied by the customer" in text
    assert "†" not in first_page(done)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("declared: {from_customer: [modle]}", "Did you mean 'model'"),
        ("report: {timezone: KST}", "such as Asia/Seoul"),
        ("report: {timezone: ../../etc/localtime}", "is not a time zone"),
    ],
)
def test_bad_keys_are_refused_before_any_work(run, write, keys, message):
    done = run(write_case(write, keys))
    assert (done.status, message in done.stderr) == (2, True)


def test_only_shares_become_percentages(run, write):
    config = write_case(write, "report: {percent: true, terms: clinical}")
    text = topic(run(config, formats="html"), "overall")
    # Of the 24 pairs of a positive and a negative, 20 are in order.
    for row in (
        "Sensitivity ↑ | 75.00% |",
        "Positive predictive value ↑ | 60.00% |",
        "AUROC ↑ | 0.8333 |",
    ):
        assert row in text
    assert "TP ↑ | 3 |" in text and re.search(r"Log loss ↓ \| 0\.\d{4} ", text)


def test_results_come_before_definitions_and_columns_are_named(run, write):
    text = text_of(read(run(write_case(write), formats="html")))
    assert text.index("Balanced accuracy ↑ | 0.7083") < text.index("The mean recall of the classes")
    assert (
        "Ground truth | ID: 'id'; Label: 'label' | Predictions | ID: 'id'; Score: 'score' |" in text
    )


def test_a_certificates_fields_are_named_in_korean():
    subject = "Common Name: Lab: East; Organization: A, B; Country: KR"
    assert Words("ko").certificate(subject) == "이름: Lab: East; 기관: A, B; 국가: KR"
