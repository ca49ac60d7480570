"""The words that give a column of a table of boxes its role."""

from functools import reduce
from operator import or_

from evalpipe.io.formats import column_roles
from evalpipe.io.formats.tables.headers import Headers

_START, _END = "1|min|tl|좌상단|최소|시작", "2|max|br|우하단|최대|끝"
_CENTRE = "c|center|centre|중심|중심점|중앙"
_BOX = "box|bbox|박스"
_WIDTH, _HEIGHT = "width|너비|폭|가로", "height|높이|세로"
_CLASS = "클래스|라벨|레이블"

USUAL = {
    "image": Headers(
        "image", "image id", "image name", "file name", "file", "파일 명|이름",
        "이미지|영상|사진 파일? 명|이름|id?",
    ),
    "label": Headers(
        "label", "label name", "class", "class name", "category", "category id", "name",
        "class id", "category name", f"{_CLASS}|카테고리", f"{_CLASS} 명|이름", "객체 명|종류",
        "클래스 id|번호",
    ),
    "score": Headers("score", "confidence|conf|신뢰도|확신도", "점수|확률 예측?"),
    "x1": Headers(f"x {_START} {_BOX}|좌표?", "left"),
    "y1": Headers(f"y {_START} {_BOX}|좌표?", "top"),
    "x2": Headers(f"x {_END} {_BOX}|좌표?", "right"),
    "y2": Headers(f"y {_END} {_BOX}|좌표?", "bottom"),
    "x": Headers(f"x {_BOX}|좌표?", "left", "x 좌상단|최소|시작 좌표?"),
    "y": Headers(f"y {_BOX}|좌표?", "top", "y 좌상단|최소|시작 좌표?"),
    "cx": Headers(f"x {_CENTRE} {_BOX}|좌표?"),
    "cy": Headers(f"y {_CENTRE} {_BOX}|좌표?"),
    "w": Headers("w", "width", f"w|{_WIDTH} {_BOX}", _WIDTH),
    "h": Headers("h", "height", f"h|{_HEIGHT} {_BOX}", _HEIGHT),
    "box": Headers(f"{_BOX}|좌표", "바운딩|bounding 박스|box"),
    "area": Headers("area|면적"),
    "crowd": Headers("crowd is?", "isgroupof"),
    "difficult": Headers("difficult"),
    "image_width": Headers(f"image|img|이미지 {_WIDTH}", "width"),
    "image_height": Headers(f"image|img|이미지 {_HEIGHT}", "height"),
}  # fmt: skip
_OTHER_LABEL = Headers("객체", "분류", "종류")
BOX_HEADERS = reduce(or_, USUAL.values(), Headers("id", "정답|예측") | _OTHER_LABEL)
NAME_HEADERS = Headers("label|class|category name", "name", f"{_CLASS}|객체 명|이름")


def last_resort(role: str, is_model: bool) -> Headers:
    """Headers that often mean something else, so they fill a role only if no usual one does."""
    if role == "label":
        return _OTHER_LABEL | (column_roles.PREDICTED if is_model else column_roles.TRUTH)
    if role == "score":
        return column_roles.SCORE | column_roles.CONFIDENCE
    return Headers("id", "image|img|file id|name|path?")


# Open Images' other columns, and VOC's.
HARMLESS = (
    "id", "source", "isoccluded", "istruncated", "isdepiction", "isinside", "occluded",
    "truncated", "pose", "depth", "area", "crowd", "iscrowd", "isgroupof", "difficult",
    *(f"xclick{i}{axis}" for i in "1234" for axis in "xy"),
)  # fmt: skip
# If one of these varies within an image, its rows come from several frames or annotators.
FRAME_OR_ANNOTATOR = (
    "rad_id", "annotator", "annotator_id", "labeler", "reader", "reader_id", "rater", "frame",
    "frame_id", "page", "slice", "model", "epoch", "fold", "작업자", "판독자", "프레임", "모델",
)  # fmt: skip
NOTHING_FOUND = (
    "no_finding", "no_findings", "no_object", "no_objects", "none", "negative", "normal",
    "background", "empty", "없음", "정상", "음성", "배경", "해당_없음", "해당없음", "미검출",
)  # fmt: skip
