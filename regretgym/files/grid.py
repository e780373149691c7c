"""The layout of delimited text: its separator, its titles and its rectangle of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

from regretgym.files.cells import decimal_marks, is_figure, is_word
from regretgym.files.text import MAX_CELLS, shown

_Row: TypeAlias = tuple[int, list[str]]  # A line number and that line's cells.
_HEAD_ROWS = 50
_SAMPLE_CHARACTERS = 100_000
_DECLARED_DELIMITER = re.compile(r'"?sep=([,;\t|])"?[,;\t]*(?=\n)', re.IGNORECASE)
_TOTAL = re.compile(r"(?:grand )?totals?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    """A rectangle of text, row after row. Any header and labels are still part of it."""

    source: str
    cells: list[str]
    width: int
    lines: list[int]
    delimiter: str
    title: _Row | None  # The last line skipped above the cells.

    def row(self, index: int) -> list[str]:
        return [cell.strip() for cell in self.cells[index * self.width : (index + 1) * self.width]]

    def column(self, index: int, top: int = 0) -> list[str]:
        return self.cells[top * self.width + index :: self.width]

    def error(self, row: int, problem: str) -> ValueError:
        return ValueError(f"{self.source}, line {self.lines[row]}: {problem}")


def counts_up(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Whether the cells number their rows or columns, as 0, 1, 2 or 1, 2, 3 do."""
    return any(all(c.strip() == str(i) for i, c in enumerate(cells, start)) for start in starts)


def is_total(cell: str) -> bool:
    return _TOTAL.fullmatch(cell.strip()) is not None


def read_grid(text: str, source: str) -> Grid:
    """Split text into cells, leaving out titles, notes, empty rows and empty margins."""
    if declared := _DECLARED_DELIMITER.match(text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = _find_delimiter(text)
    if text.count(delimiter) + text.count("\n") > MAX_CELLS:
        raise ValueError(f"{source}: the table is over the limit of {MAX_CELLS:,} cells")
    rows = _rows(text, delimiter, source)
    head = list(islice(rows, _HEAD_ROWS))
    while delimiter == " " and head and head[0][1][0].startswith("#"):
        del head[0]
    margin = min((_indent(row) for _, row in head), default=0)
    start = _count_titles([(line, row[margin:]) for line, row in head])
    title, head = (head[start - 1] if start else None), head[start:]
    if not head or not _extent(head[0][1]):
        raise ValueError(f"{source}: the file holds no table")
    _add_corner(head)
    first_line, first = head[0]
    width = max(n for _, row in head if (n := _extent(row)) <= len(first))

    cells: list[str] = []
    lines: list[int] = []
    for line, row in chain(head, rows):
        if len(row) != width:
            if not _extent(row):
                continue
            if len(row) < width and _only_notes(lines[-1], (line, row), head, rows):
                break
            if len(row) < width or _extent(row) > width:
                raise ValueError(
                    f"{source}, line {line}: the row has {len(row)} cell(s) but line {first_line} "
                    f"has {width}, so column {min(len(row), width) + 1} is "
                    f"{'missing' if len(row) < width else 'extra'}. Give every row the same "
                    f"number of cells, and quote any cell that holds {delimiter!r}"
                )
            row = row[:width]
        cells += row
        lines.append(line)

    if width > 1:
        _drop_padded_note(cells, lines, width)
    margin = next(j for j in range(width) if any(map(str.strip, cells[j::width])))
    if margin:
        cells = [cell for i, cell in enumerate(cells) if i % width >= margin]
    grid = Grid(source, cells, width - margin, lines, delimiter, title)
    last = grid.row(len(lines) - 1)
    if len(lines) > 2 and is_total(last[0]) and not any(map(is_total, grid.column(0)[:-1])):
        raise grid.error(-1, f"{shown(last[0])} looks like a row of totals. Delete or rename it")
    return grid


def _rows(text: str, delimiter: str, source: str) -> Iterator[_Row]:
    """The rows that hold something. A lone "" is how a one-column table marks a missing value."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line, marks_gaps = 1, '\n""' in text
    try:
        for row in reader:
            if row and (row[0].strip() or "".join(row).strip() or (marks_gaps and row == [""])):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{source}, line {line}: cannot split the row into cells ({error}). Close every "
            'quote, and write a quote inside a quoted cell as ""'
        ) from None


def _find_delimiter(text: str) -> str:
    """The separator that leaves the most text in numbers, and then the most rows of one width."""
    sample = text.lstrip()[:_SAMPLE_CHARACTERS]
    scores = {}
    for delimiter in "\t;,| ":
        reader = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
        rows = list(islice((row for row in reader if _extent(row)), _HEAD_ROWS))
        split = [row for row in rows if len(row) > 1]
        if delimiter == " " and not _spaced_numbers(rows):
            continue
        if split and (2 * len(split) >= len(rows) or len(rows[-1]) > 1):
            digits = sum(len(c.strip()) for row in split for c in row if decimal_marks(c))
            scores[delimiter] = digits, max(Counter(map(len, split)).values())
    return max(scores, key=scores.__getitem__, default=",")


def _spaced_numbers(rows: list[list[str]]) -> bool:
    """Whether the last row is bare numbers between spaces, as `numpy.savetxt` writes them."""
    last = [cell for cell in rows[-1] if cell] if rows else []
    # The sample may end in the middle of a number.
    return len(last) > 1 and all(
        "." in decimal_marks(cell.rstrip("e+-") or "0") and "," not in cell for cell in last
    )


def _extent(row: list[str]) -> int:
    """The length of a row without its trailing blanks."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return end


def _indent(row: list[str]) -> int:
    return next((j for j, cell in enumerate(row) if cell.strip()), len(row))


def _count_titles(head: list[_Row]) -> int:
    """How many leading rows are titles or comments, and so neither header nor data."""
    width = max((_extent(row) for _, row in head[len(head) // 2 :]), default=0)
    first_figures = next((i for i, (_, row) in enumerate(head) if any(map(is_figure, row))), 0)
    start = 0
    for i, (line, row) in enumerate(head[:-1]):
        if not row or not is_word(row[0]):
            break
        next_line, below = head[i + 1]
        lone = _extent(row) == 1 < width
        comment = row[0].startswith("#") and _extent(row) < width
        # Text as wide as the table is a title only if it stands apart from a header below it.
        apart = next_line > line + 1 or (width == 1 and " " in row[0].strip())
        above_header = i + 1 < first_figures and any(map(is_word, below))
        if lone or comment or (above_header and (apart or _extent(row) < width)):
            start = i + 1
        elif _extent(row) >= width:
            break
        elif _extent(below) == width and all(map(is_word, below[1:width])):
            return i + 1  # Short lines such as "Exported, 2024-05-01" above a full header.
    return start


def _add_corner(head: list[_Row]) -> None:
    """Complete a header that has no cell above the row labels, as R writes it."""
    first, body = head[0][1], [row for _, row in head[1:]]
    labelled = all(len(row) == len(first) + 1 and is_word(row[0]) for row in body)
    if body and labelled and all(map(is_word, first)) and all(map(is_figure, body[0][1:])):
        first.insert(0, "")


def _is_note(row: list[str]) -> bool:
    text = row[0].strip()
    return _extent(row) == 1 and is_word(text) and (text.startswith("#") or " " in text)


def _only_notes(above: int, row: _Row, head: list[_Row], rest: Iterator[_Row]) -> bool:
    """Whether a short row starts a closing note, set apart by a blank line or a "#"."""
    line, cells = row
    below = chain([row], (later for later in head if later[0] > line), rest)
    apart = line > above + 1 or cells[0].startswith("#")
    return apart and all(_is_note(later) for _, later in below)


def _drop_padded_note(cells: list[str], lines: list[int], width: int) -> None:
    """Drop a closing note that a spreadsheet padded to the table's width."""
    if len(lines) > 2 and _is_note(cells[-width:]) and lines[-1] > lines[-2] + 1:
        double_spaced = lines[-2] > lines[-3] + 1
        if not double_spaced:
            del cells[-width:], lines[-1]
