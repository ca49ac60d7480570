"""The usual headers of a table of boxes, by role. The first one present fills the role."""


def _spellings(*headers: str) -> tuple[str, ...]:
    """Korean headers are typed with and without their spaces."""
    return tuple(dict.fromkeys(form for h in headers for form in (h, h.replace(" ", ""))))


def _on_axis(axis: str, *words: str) -> tuple[str, ...]:
    return _spellings(*(form for w in words for form in (f"{w} {axis}", f"{w} {axis}좌표")))


_START, _END = ("좌상단", "최소", "시작"), ("우하단", "최대", "끝")
_CENTRE = ("중심", "중심점", "중앙")
USUAL = {
    "image": (
        "image", "image_id", "imageid", "image_name", "filename", "file_name", "file",
        *_spellings("파일명", "파일 이름", "이미지", "이미지명", "이미지 파일명", "이미지 파일"),
        *_spellings("이미지 이름", "이미지 id", "영상", "영상명", "사진", "사진명"),
    ),
    "label": (
        "label", "labelname", "class", "class_name", "category", "category_id", "name",
        "class_id", "category_name", "label_name",
        *_spellings("클래스", "클래스명", "클래스 이름", "라벨", "라벨명", "레이블", "레이블명"),
        *_spellings("객체명", "객체 종류", "카테고리", "클래스 id", "클래스 번호"),
    ),
    "score": (
        "score", "confidence", "conf", *_spellings("신뢰도", "확신도", "점수", "확률", "예측 점수"),
    ),
    "x1": ("x1", "xmin", "x_min", "xtl", "x1좌표", "left", *_on_axis("x", *_START)),
    "y1": ("y1", "ymin", "y_min", "ytl", "y1좌표", "top", *_on_axis("y", *_START)),
    "x2": ("x2", "xmax", "x_max", "xbr", "x2좌표", "right", *_on_axis("x", *_END)),
    "y2": ("y2", "ymax", "y_max", "ybr", "y2좌표", "bottom", *_on_axis("y", *_END)),
    "x": ("x", "left", "bbox_x", *_spellings("x 좌표"), *_on_axis("x", *_START)),
    "y": ("y", "top", "bbox_y", *_spellings("y 좌표"), *_on_axis("y", *_START)),
    "cx": ("cx", "x_center", "xcenter", "center_x", *_on_axis("x", *_CENTRE)),
    "cy": ("cy", "y_center", "ycenter", "center_y", *_on_axis("y", *_CENTRE)),
    "w": ("w", "width", "bbox_width", *_spellings("박스 너비", "너비", "폭", "가로")),
    "h": ("h", "height", "bbox_height", *_spellings("박스 높이", "높이", "세로")),
    "box": ("box", "bbox", *_spellings("박스", "바운딩 박스", "좌표")),
    "area": ("area", "면적"),
    "crowd": ("crowd", "iscrowd", "isgroupof"),
    "difficult": ("difficult",),
    "image_width": ("image_width", "width", *_spellings("이미지 너비", "이미지 폭", "이미지 가로")),
    "image_height": ("image_height", "height", *_spellings("이미지 높이", "이미지 세로")),
}  # fmt: skip
# These often mean something else, so they fill a role only where no usual header does.
LAST_RESORT = {"image": ("id",), "label": ("객체", "분류", "종류", "정답", "예측")}
BOX_HEADERS = [name for table in (USUAL, LAST_RESORT) for names in table.values() for name in names]

NAME_HEADERS = (
    "labelname", "class_name", "name", "category_name", "label_name",
    *_spellings("클래스명", "클래스_이름", "클래스이름", "라벨명", "레이블명", "객체명"),
)  # fmt: skip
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
