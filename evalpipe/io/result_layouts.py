"""Which lists of COCO results hold a box or a pose, and nothing else."""

from evalpipe.io.uniform_json import Layout

IDS = {"image_id": "image", "category_id": "label"}
_OF_ANY_RESULT = dict.fromkeys([*IDS, "score"])
_OF_A_CROP = ("center", "scale")  # HRNet's code writes them


def holds_boxes(layout: Layout) -> bool:
    return layout.lengths == _OF_ANY_RESULT | {"bbox": 4}


def pose_length(layout: Layout) -> int | None:
    """The numbers in each pose, if the list holds poses."""
    lengths = {key: length for key, length in layout.lengths.items() if key not in _OF_A_CROP}
    length = lengths.pop("keypoints", None)
    return length if lengths == _OF_ANY_RESULT else None
