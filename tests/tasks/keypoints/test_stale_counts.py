import pytest

from tests.tasks.keypoints import poses


@pytest.mark.parametrize(("stale", "is_doubted"), [(1, False), (2, True)])
def test_many_labelled_people_with_a_count_of_zero_are_doubted(write, stale, is_doubted):
    people = [poses.person((10, 10), num_keypoints=int(i >= stale)) for i in range(3)]
    results = poses.score(write, poses.data_set(people), [poses.result((10, 10))], sigmas=0.1)
    [finding] = [f for f in results.findings if f.code == "num_keypoints_differs"]
    assert (finding.count, finding.doubt) == (stale, is_doubted)
