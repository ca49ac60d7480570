from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from evalpipe.tasks.detection.pictures import place_labels

corner = st.integers(-10, 60)
boxes = st.tuples(corner, corner, st.integers(0, 200), st.integers(0, 200)).map(
    lambda box: (box[0], box[1], box[0] + box[2], box[1] + box[3])
)


def test_two_labels_on_one_box_go_above_and_below_it():
    places = place_labels([(50, 50, 90, 90)] * 2, [(60, 18)] * 2, (200, 200))
    assert places == [(50, 32, 110, 50), (50, 90, 110, 108)]


@given(st.lists(boxes, min_size=1, max_size=15))
def test_no_label_covers_another_or_leaves_the_picture(crowd):
    places = place_labels(crowd, [(70, 18)] * len(crowd), (240, 180))
    assert places[0] is not None
    placed = [place for place in places if place]
    assert all(p[0] >= 0 and p[1] >= 0 and p[2] <= 240 and p[3] <= 180 for p in placed)
    for one, other in combinations(placed, 2):
        assert one[2] < other[0] or other[2] < one[0] or one[3] < other[1] or other[3] < one[1]
