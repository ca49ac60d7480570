"""Labels of any source to classes, as detection files give them too."""

import pytest

from evalpipe import InputError
from evalpipe.config.sources import Source
from evalpipe.data.class_map import ClassMap
from evalpipe.data.source_labels import Labels
from evalpipe.io.formats.labels import Numbering
from evalpipe.model.findings import Findings
from evalpipe.model.roles import Role

COCO = Numbering(["person", "car", "stop sign"], ["1", "3", "13"])


def listed(*names):
    return Numbering(list(names), [str(i) for i in range(len(names))])


def labels(texts, role="predictions", label_map=(), label_offset=0, **meaning):
    source = Source(path="x", label_map=dict(label_map), label_offset=label_offset)
    return Labels(Role(role), texts.split(","), lambda i: f"label {i}", source, **meaning)


def coco_book(declared=None, **source):
    book = ClassMap(declared, Findings())
    return book, book.add_truth(labels("1,13", "truth", categories=COCO, numbered=True, **source))


def results(texts, **source):
    return labels(texts, numbered=True, uses_truth_ids=True, **source)


def test_unused_categories_are_classes_and_results_use_their_ids():
    book, truth = coco_book()
    assert truth == ["person", "stop sign"]
    assert book.add(results("3,13")) == ["car", "stop sign"]
    assert book.ordered() == COCO.names


def test_results_use_the_truths_ids_whatever_the_declared_order():
    book, _ = coco_book(listed("stop sign", "car", "person"))
    assert book.add(results("1,3")) == ["person", "car"]
    assert book.add(labels("0,2", numbered=True)) == ["stop sign", "person"]


@pytest.mark.parametrize(
    "source",
    [
        results("0,2", label_offset=1),
        results("0,1", own=listed("person", "car")),
        results("7,8", label_map={"7": "1", "8": "car"}),
        results("7,2", label_map={"7": "0"}, label_offset=1),
        results("5,6", own=listed("person", "car"), label_offset=-5),
        labels("3,1", categories=Numbering(["car", "person"], ["1", "3"]), numbered=True),
        labels("human,Car", label_map={"human": "person"}),
        results("0,1", own=listed("human", "car"), label_map={"human": "person"}),
        labels(
            "8,9", categories=Numbering(["human", "car"], ["8", "9"]), label_map={"human": "person"}
        ),
    ],
)
def test_ways_for_a_source_to_say_what_its_labels_mean(source):
    assert coco_book()[0].add(source) == ["person", "car"]


def test_an_unknown_id_shows_both_sides_and_the_offset_that_fits():
    book, source = coco_book()[0], results("0,2,12")
    with pytest.raises(InputError, match=r"(?s)'0', '2', '12'.*'1: person'.*`label_offset: 1`"):
        book.refuse_unknown(source, book.add(source))


def test_truth_categories_can_be_merged():
    book, truth = coco_book(label_map={"stop sign": "car"})
    assert truth == ["person", "car"]
    assert book.add(results("13")) == ["car"]
    assert book.ordered() == ["person", "car"]


def test_truth_classes_of_its_own_can_be_merged_by_name():
    book = ClassMap(None, Findings())
    truth = labels("0,1,2", "truth", {"van": "car"}, own=listed("van", "car", "bus"), numbered=True)
    assert book.add_truth(truth) == ["car", "car", "bus"]
    assert book.ordered() == ["car", "bus"]
    assert book.add(labels("0,2", numbered=True)) == ["car", "bus"]


def test_numbers_as_names_are_not_mistaken_for_positions():
    book = ClassMap(listed("1", "2", "3"), Findings())
    assert book.add_truth(labels("1,2", "truth")) == ["1", "2"]
    assert book.add(labels("1,2", numbered=True)) == ["2", "3"]


def test_second_names_stand_for_their_class():
    book = ClassMap(Numbering(["tench", "hen"], ["0", "1"], ["n01", "n02"]), Findings())
    assert book.add_truth(labels("n02,0", "truth")) == ["hen", "tench"]


def test_a_map_on_both_sides_renames_a_results_list_once():
    swap = {"person": "car", "car": "person"}
    book, truth = coco_book(label_map=swap)
    assert truth == ["car", "stop sign"]
    assert book.add(results("1,3", label_map=swap)) == book.add(results("1,3")) == ["car", "person"]


def test_a_map_entry_that_matches_no_label_gets_a_warning():
    book, _ = coco_book(label_map={"Stop sign": "car", "stop sing": "car"})
    book.add(labels("car", label_map={"stop sign": "car"}))
    [finding] = book.findings.found
    assert finding.details == {"side": "truth", "labels": "'stop sing'"}


def test_digits_are_names_where_the_format_says_so_and_get_a_warning_where_it_does_not():
    book = ClassMap(None, Findings())
    digits = Numbering(["0", "1", "2"], ["1", "2", "3"])
    book.add_truth(labels("1,2,3", "truth", categories=digits, numbered=True))
    assert book.add(labels("1,2", named=True)) == ["1", "2"]
    assert book.add(results("1,2")) == book.add(labels("0,1")) == ["0", "1"]
    assert not book.findings.found
    assert book.add(labels("1,2")) == ["0", "1"]
    assert [finding.code for finding in book.findings.found] == ["names_or_values"]
