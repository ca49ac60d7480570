"""Column names that say which samples belong together."""

import re

_RELATES = re.compile(
    "(patient|subject|participant|person|speaker|case|study|exam|slide|lesion|video|clip|sequence"
    "|recording|session|환자|피험자|대상자|증례|비디오|동영상|화자)"
    "(id|uid|instanceuid|no|num|number|name|code|번호|명)?"
)


def relates_samples(column: str) -> bool:
    return _RELATES.fullmatch(re.sub(r"[\W_]", "", column).casefold()) is not None
