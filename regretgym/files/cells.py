"""What a cell of text holds: a label, or a number in one of the ways people write them."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from regretgym.files.text import shown

_PLAIN = b"0123456789eE+-. "
_SPELLING = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": "'"})
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_FRACTION = re.compile(r"[+-]?\d+/\d+", re.ASCII)
# Digits with no letters: numbers, and also dates, times, amounts and percentages.
_FIGURES = re.compile(r"\W*\d[\d\W]*(?:[eET][+-]?\d[\d\W]*)?Z?")
_MISSING = re.compile(r"|[-?.]+|[+-]?(?:nan|inf|infinity|∞)|n/?a|<na>|null|none|#[a-z/0]+[!?]|#n/a")
_TRUTH = {"true": 1.0, "false": 0.0}


class CellError(ValueError):
    """A bad cell. The caller knows where `index` lies in the file."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def tidy(cell: str) -> str:
    return cell.strip() if cell.isascii() else cell.translate(_SPELLING).strip()


def is_figure(cell: str) -> bool:
    """Whether a cell is a value and no label, be it a number or not."""
    cell = tidy(cell)
    return cell.lower() in _TRUTH or _FIGURES.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell can only be a label: no figure, no blank and no mark of a missing value."""
    return not is_figure(cell) and not _MISSING.fullmatch(tidy(cell).lower())


def decimal_marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: none, one or both."""
    cell = tidy(cell)
    return "".join(mark for mark, number in _NUMBER.items() if number.fullmatch(cell))


def proven_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell cannot be read without."""
    return {marks for marks in map(decimal_marks, cells) if len(marks) == 1}


def plain_numbers(cells: Sequence[str]) -> np.ndarray | None:
    """The cells as floats if all are finite and written as a program writes them, else None."""
    if "".join(cells).encode(errors="replace").translate(None, _PLAIN):
        return None
    try:
        values = np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def fraction(cell: str) -> float | None:
    """The value of a cell such as 3/19, or None if it is no fraction that a float can hold."""
    if not _FRACTION.fullmatch(cell):
        return None
    numerator, denominator = cell.split("/")
    try:
        return int(numerator) / int(denominator)
    except (ValueError, ArithmeticError):
        return None


def to_numbers(
    cells: Sequence[str],
    delimiter: str,
    nearby: Sequence[str] = (),
    special: Callable[[str], float | None] = lambda cell: _TRUTH.get(cell.lower()),
) -> np.ndarray:
    """Read cells that share a decimal mark, or raise CellError.

    `nearby` is a sample of the file's other cells, and `special` reads further spellings.
    """
    mark = _decimal_mark(cells, delimiter, nearby)
    if mark == ".":
        values = plain_numbers(cells)
    elif "." not in "".join(cells):
        values = plain_numbers([cell.replace(",", ".") for cell in cells])
    else:
        values = None
    if values is not None:
        return values

    plain = str.maketrans({" ": None, "'": None, ".": None, ",": None} | {mark: "."})
    values = np.empty(len(cells))
    for index, cell in enumerate(map(tidy, cells)):
        value = float(cell.translate(plain)) if _NUMBER[mark].fullmatch(cell) else special(cell)
        if value is None or not math.isfinite(value):
            raise CellError(index, _problem(cell, mark))
        values[index] = value
    return values


def _decimal_mark(cells: Sequence[str], delimiter: str, nearby: Sequence[str]) -> str:
    """The mark that the cells prove, else the one their neighbours prove, else the usual one."""
    joined = "".join(cells)
    if "," not in joined and (delimiter == "," or "." not in joined):
        return "."
    doubtful: dict[str, int] = {}
    for index, cell in enumerate(cells):
        if "," in cell or "." in cell:
            marks = decimal_marks(cell)
            if len(marks) == 1:
                return marks
            if marks:
                doubtful.setdefault("," if "," in cell else ".", index)
    proven = proven_marks(nearby)
    if len(proven) == 1:
        return proven.pop()
    usual = "," if delimiter == ";" else "."
    for mark, index in doubtful.items():
        if mark != usual or proven:
            cell = cells[index].strip()
            raise CellError(
                index,
                f"{shown(cell)} may mean {cell.replace(',', '.')} or {cell.replace(mark, '')}. "
                f"Drop the thousands separators, or write it as {cell}0 if it is a decimal",
            )
    return usual


def _problem(cell: str, mark: str) -> str:
    if not cell:
        return "the cell is empty. Fill it in"
    if _NUMBER[mark].fullmatch(cell) or _MISSING.fullmatch(cell.lower()):
        return f"{shown(cell)} is not a finite number. Replace it with one"
    if decimal_marks(cell):
        return f"{shown(cell)} does not use the decimal mark {mark!r} as other cells do. Use one"
    return f"{shown(cell)} is not a number. Write one plain number, with no unit or symbol"
