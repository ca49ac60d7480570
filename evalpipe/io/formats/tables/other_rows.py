"""The rows of a table that are no samples: titles, units, totals and notes. Each is counted.

A word alone never decides, since "total" can be a class and "max" an id. A row is also compared
with the columns that it stands in.
"""

import re
from collections.abc import Collection

import polars as pl

from evalpipe.io.formats.tables.bare_sums import summed_columns
from evalpipe.io.formats.tables.likeness import Cells, Column, number_in
from evalpipe.io.formats.tables.table import Table, fold, is_plain
from evalpipe.model.errors import InputError, shorten

_TOTAL = r"(?:grand[ _-]?|sub[ _-]?)?totals?|합\s*계|소\s*계|총\s*계|중\s*계|누\s*계|총\s*합\s*계?"
_STATISTIC = (
    r"sum|count|all|overall|summary|mean|average|avg\.?|median|min|max|std|stdev|accuracy|"
    r"합|계|총|평\s*균|전\s*체|[개건]\s*수|정확도|정답률|요약|최[대소]값?|중앙값|표준\s*편차"
)
_AFTERWARDS = r"\s*[:：]?\s*(?:\(.*\)|[:：]\s*[\d.,]+%?|[\d,]+\s*[건개장명]|\s\pL+)?"  # noqa: RUF001
_SUMMARY = rf"(?i)^[\s\[(<*]*(?:.{{1,40}}\s)?(?:{_TOTAL}|{_STATISTIC}){_AFTERWARDS}[\s\])>*]*$"
_NOTE = (
    r"(?i)^\s*(?:※|[#*]+\s|주\d?\)|-*\s*(?:이\s*하\s*여\s*백|끝)[\s.-]*$|"
    r"(?:notes?|source|remarks?|주|비고|참고|출처|작성자?|작성일|시험자|검토자|승인자)\s*:)"
)
# A cell that either pattern fits holds one of these, which are far quicker to search for.
_HINTS = [
    "total", "sum", "count", "all", "mean", "av", "median", "min", "max", "std", "accuracy",
    *"합계총균체수확률약최앙편※#*주백끝:",
]  # fmt: skip
_UNIT = re.compile(
    r"[(\[].*[)\]]|%|:?-+:?|[0-9]+ ?[-~/] ?[0-9]+|units?:?|단위.*|px|pixels?|픽셀|[mc]m|m?s|years?|"
    r"str(ing)?|text|int(eger)?(32|64)?|float(32|64)?|double|number|bool(ean)?|문자열?|숫자|정수|실수",
    re.IGNORECASE,
)
_LEADING_COLUMNS = 4  # where a total's name may stand, besides the columns with a known header
_BLOCK_ROWS = 200
_ROWS_COMPARED = 2000


def without_other_rows(table: Table, known: Collection[str]) -> Table:
    if pl.String not in table.frame.dtypes:
        return table
    known = {fold(name) for name in known}
    marked = _marked_cells(table, known)
    height = table.frame.height
    ends = {0, 1, height - 1} & set(range(height))
    block = _last_block(table)
    odd = sorted({*marked, *ends, *block})
    suspects: dict[int, Cells] = dict(zip(odd, _as_text(table, odd).rows(), strict=True))
    heading = _heading_rows(suspects, known)
    edges = {0, height - 1} if height > 3 else set()
    columns = _columns(table, {*marked, *heading, *edges, *block})

    reasons = {row: why for row, why in heading.items() if _is_new(suspects[row], columns)}
    doubts = {}
    for row, position in marked.items():
        if position is None:
            reasons[row] = "note_rows"
        elif _is_total(suspects[row], position, columns):
            reasons[row] = "total_rows"
        elif _may_be_total(suspects[row], position, columns, is_last=row == height - 1):
            doubts[row] = "may_be_total"
    if height - 1 not in reasons and (sums := summed_columns(table.frame)):
        doubts.pop(height - 1, None)
        if sums > 1:
            reasons[height - 1] = "total_rows"
        else:
            doubts[height - 1] = "may_be_sums"
    _refuse_second_table(table, {r: suspects[r] for r in block if r not in reasons}, columns)
    for row in sorted(edges - {*reasons, *doubts}):
        fits = _fits(suspects[row], columns)
        if row and _is_unnamed_total(suspects[row], columns, row):
            reasons[row] = "total_rows"
        elif len(fits) > 1 and 1 not in fits and _lacks_id(suspects[row], columns):
            doubts[row] = "odd_rows"

    account_for_titles(table, apart=reasons)
    source, findings = str(table.entry.role), table.entry.findings
    for found in (doubts, reasons):
        for code in dict.fromkeys(found.values()):
            rows = sorted(row for row, why in found.items() if why == code)
            first = _shown(table.locate(rows[0]), suspects[rows[0]])
            findings.add(code, len(rows), source=source, first=first)
    return table.without(list(reasons))


def _fits(cells: Cells, columns: list[Column]) -> list[int]:
    return [column.likeness(cell) for cell, column in zip(cells, columns, strict=True) if cell]


def _lacks_id(cells: Cells, columns: list[Column]) -> bool:
    pairs = zip(cells, columns, strict=True)
    return any(cell and column.holds_ids and column.likeness(cell) < 0 for cell, column in pairs)


def _last_block(table: Table) -> range:
    """The rows below the last blank row, if they are few."""
    start, height = table.last_gap, table.frame.height
    return range(start, height) if start > 2 and height - start <= _BLOCK_ROWS else range(0)


def _refuse_second_table(table: Table, block: dict[int, Cells], columns: list[Column]) -> None:
    fits = [_fits(cells, columns) for cells in block.values()]
    are_odd = all(fit.count(-1) >= fit.count(1) for fit in fits)
    if len(block) > 1 and are_odd and any(_has_count(cells, columns) for cells in block.values()):
        raise InputError(
            table.place(min(block)),
            "the rows below the blank row look like a second table, such as a summary",
            "Move them to another sheet or file.",
        )


def account_for_titles(table: Table, apart: Collection[int] = ()) -> None:
    """The rows above the header are judged against all below it but those `apart`."""
    columns = _columns(table, apart) if table.above else []
    titles, unclear = [], []
    for place, cells, text in table.above:
        fits = _fits(cells, columns)
        is_wide = 2 * len(fits) > sum(column.is_full for column in columns)
        is_setting = next(filter(None, cells), "").endswith(":")
        like, unlike = fits.count(1), fits.count(-1)
        # A longer row may hold a slip, such as n/a for a score, and still be data.
        is_data = like > unlike or (like == unlike > 0 and len(fits) > 2)
        if is_wide and is_data and not is_setting:
            raise InputError(
                f"{table.entry.place()}, {place}",
                f"'{shorten(text)}' looks like a row of data, but stands above the header",
                "Move the header to the top, or remove the row if it is no data.",
            )
        titles.append(_shown(place, [text]))
        if len(fits) == len(columns) > 2 and not any(fits) and not is_setting:
            unclear.append(titles[-1])
    source, findings = str(table.entry.role), table.entry.findings
    if unclear:
        findings.add("title_may_be_data", len(unclear), source=source, first=unclear[0])
    if titles:
        findings.add("title_rows", len(titles), source=source, first=titles[0])


def _marked_cells(table: Table, known: set[str]) -> dict[int, int | None]:
    """Rows with a total's name, and the column that holds it; None for a note on its own."""
    frame, marked = table.frame, dict[int, int | None]()
    texts = [
        (position, cells)
        for position, cells in enumerate(frame)
        if cells.dtype == pl.String and (position < _LEADING_COLUMNS or fold(cells.name) in known)
    ]
    for position, cells in reversed(texts):
        words = cells.filter(cells.str.contains_any(_HINTS, ascii_case_insensitive=True)).unique()
        for pattern, mark in ((_SUMMARY, position), (_NOTE, None)):
            found = words.filter(words.str.contains(pattern))
            if found.is_empty():
                continue
            rows = cells.is_in(found.implode()).arg_true()
            if mark is None:
                filled = frame[rows].select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
                rows = rows.filter((filled == 1) & (frame.width > 1))
            elif 2 * len(rows) > frame.height > 2:  # a class: there is at most one total a sample
                continue
            marked |= dict.fromkeys(rows.to_list(), mark)
    return dict(sorted(marked.items()))


def _as_text(table: Table, rows: list[int]) -> pl.DataFrame:
    frame = table.frame[rows] if rows else table.frame.clear()
    cells = (
        column if is_plain(column) else pl.repeat(None, len(rows), eager=True).alias(column.name)
        for column in frame
    )
    texts = pl.DataFrame(list(cells)).select(pl.all().cast(pl.String).str.strip_chars())
    return texts.select(pl.when(pl.all() != "").then(pl.all()).name.keep())


def _columns(table: Table, apart: Collection[int]) -> list[Column]:
    height = table.frame.height
    most = max(_ROWS_COMPARED * 10 // max(table.frame.width, 10), 20)
    rows = [row for row in range(0, height, height // most + 1) if row not in apart]
    return [Column(column.to_list()) for column in _as_text(table, rows)]


def _heading_rows(rows: dict[int, Cells], known: set[str]) -> dict[int, str]:
    """Units, or the header in other words, directly below the header."""
    found = {}
    for row in (0, 1):
        cells = [cell for cell in rows.get(row, ()) if cell]
        names = {fold(cell) for cell in cells} & known
        if cells and len(rows[row]) > 1 and all(map(_UNIT.fullmatch, cells)):
            found[row] = "unit_rows"
        elif len(names) > 1 and 2 * len(names) > len(cells):
            found[row] = "header_rows"
        else:
            break
    return found


def _is_new(cells: Cells, columns: list[Column]) -> bool:
    """Whether a heading is unlike the rows below it, which may be in brackets too."""
    pairs = [(cell, column) for cell, column in zip(cells, columns, strict=True) if cell]
    return all(
        column.filled and column.likeness(cell) < 1 and not all(map(_UNIT.fullmatch, column.values))
        for cell, column in pairs
    )


def _is_unnamed_total(cells: Cells, columns: list[Column], samples: int) -> bool:
    """A last row of counts, under no name or one that we do not know."""
    filled = [cell for cell in cells if cell]
    counts_rows = str(samples) in filled and all(number_in(cell) is not None for cell in filled)
    is_odd = counts_rows or _lacks_id(cells, columns)
    return is_odd and 1 not in _fits(cells, columns) and _has_count(cells, columns)


def _has_count(cells: Cells, columns: list[Column]) -> bool:
    """Whether a number stands where every other row has a word."""
    return any(
        cell and column.is_text and not column.holds_ids and number_in(cell) is not None
        for cell, column in zip(cells, columns, strict=True)
    )


def _is_total(cells: Cells, position: int, columns: list[Column]) -> bool:
    own, leads = columns[position], not any(cells[:position])
    name = cells[position] or ""
    if own.holds_ids and own.likeness(name) < 1 and (leads or not own.is_numeric):
        return True
    rest = [pair for i, pair in enumerate(zip(cells, columns, strict=True)) if i != position]
    if any(cell and column.holds_ids and column.is_text for cell, column in rest) and not leads:
        return False  # it has an id of its own
    if _has_count(cells, columns):
        return True
    if not leads or any(cell and number_in(cell) is None for cell, _ in rest):
        return False
    if own.is_numeric:
        return True
    numbers = [(number_in(cell), column) for cell, column in rest if cell]
    if any(number is not None and column.is_summed_up_by(number) for number, column in numbers):
        return True
    has_gap = any(not cell and column.is_full for cell, column in rest)
    return has_gap and (len(rest) > 1 or own.is_unique) and bool(re.search(_TOTAL, name.lower()))


def _may_be_total(cells: Cells, position: int, columns: list[Column], is_last: bool) -> bool:
    """An id such as "Total", in a row of numbers that could be a sample's; or a last row of it."""
    if is_last and all(cell and re.search(_TOTAL, cell.lower()) for cell in cells):
        return len(cells) > 1
    only_numbers = all(number_in(cell) is not None for cell in cells[position + 1 :] if cell)
    is_id = not any(cells[:position]) and columns[position].is_unique
    name = (cells[position] or "").lower()
    sums_up = re.search(f"{_TOTAL}|average|mean|평균", name)
    return is_id and len(columns[position].filled) > 2 and only_numbers and bool(sums_up)


def _shown(place: str, cells: Cells) -> str:
    return f"{place.split()[-1]}: '{shorten(', '.join(filter(None, cells)), 60)}'"
