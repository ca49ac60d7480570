import shutil
from pathlib import Path

from tests.api.test_verify import edit
from tests.runs.folder.test_staging import contents
from tests.small_case import write_case


def test_a_report_is_made_again_from_the_run_folder_alone(cli, run, write, tmp_path):
    write("project/logo.svg", '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    write("project/look/style.css", "h1 { color: teal }")
    folder = run(write_case(write, "report: {logo: logo.svg, template: look}\n")).folder
    shutil.rmtree(tmp_path / "project")
    before = contents(folder)
    assert cli("render", folder, "--language", "ko", "--format", "html").status == 0
    page = Path(f"{folder}-ko/report.html").read_text(encoding="utf-8")
    for expected in (
        "재현율",
        "0.7500",
        "color: teal",
        "data:image/svg+xml",
        "발행 원본이 아닙니다",
    ):
        assert expected in page
    assert contents(folder) == before


def test_the_issued_folder_is_never_the_target(cli, run, write):
    folder = run(write_case(write)).folder
    assert cli("render", folder, "--out", folder, "--force").status == 2
    assert cli("render", folder, "--out", folder / "inner").status == 2


def test_edited_results_are_not_rendered(cli, run, write):
    folder = run(write_case(write)).folder
    edit(folder / "results.json", b"0.75", b"0.95")
    done = cli("render", folder)
    assert (done.status, "results.json" in done.stderr) == (2, True)
