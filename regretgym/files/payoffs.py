"""A finite game's payoffs, from a Gambit file or from one zero-sum matrix."""

import os
import re
from pathlib import Path

import numpy as np

from regretgym.files.cells import CellError, fraction, is_figure, is_word, plain_numbers, to_numbers
from regretgym.files.grid import Grid, counts_up, is_total, read_grid
from regretgym.files.nfg import parse_nfg
from regretgym.files.text import read_text, shown

_CORNER = re.compile(r".*\\.*|strateg(?:y|ies)|actions?|payoffs?|players? ?\d?", re.IGNORECASE)


def read_payoffs(path: str | os.PathLike[str]) -> list[np.ndarray]:
    """Read one payoff array per player. Axis i is player i's strategies, and everyone maximises.

    The file is a Gambit `.nfg` game, or a table of the row player's payoffs A in a zero-sum game,
    which gives `[A, -A]`.
    """
    text = read_text(path)
    if Path(path).suffix.lower() == ".nfg" or re.match(r"\s*NFG\s+\d\s+[RD]\b", text):
        return parse_nfg(text, str(path))
    matrix = _matrix(read_grid(text, str(path)))
    return [matrix, 0.0 - matrix]


def _matrix(grid: Grid) -> np.ndarray:
    top, left = _label_margins(grid)
    rows, columns = len(grid.lines) - top, grid.width - left
    if not rows or not columns:
        raise grid.error(0, f"found labels such as {shown(grid.row(0)[-1])} but no payoffs")
    if top and is_total(last := grid.row(0)[-1]):
        raise grid.error(0, f"{shown(last)} looks like a column of totals. Delete or rename it")
    cells = grid.cells[top * grid.width :]
    if left:
        del cells[:: grid.width]
    try:
        return to_numbers(cells, grid.delimiter, special=fraction).reshape(rows, columns)
    except CellError as error:
        row, column = divmod(error.index, columns)
        place = f"row {row + 1}, column {column + 1} of the payoffs"
        raise grid.error(row + top, f"{place}: {error}") from None


def _label_margins(grid: Grid) -> tuple[int, int]:
    """How many rows at the top and columns at the left hold labels: none or one of each."""
    first_row, first_column = grid.row(0), [cell.strip() for cell in grid.column(0)]
    corner, across, down = first_row[0], first_row[1:], first_column[1:]
    top = _are_labels(across or first_row)
    left = bool(across) and _are_labels(down or first_column)
    if not corner and (top or left):
        return 1, 1
    if top != left and _CORNER.fullmatch(corner):
        labels = across if top else down
        if labels and not any(map(_CORNER.fullmatch, labels)):
            raise grid.error(
                0,
                f"the numbers {'below' if top else 'beside'} {shown(corner)} may be labels or "
                "payoffs. Clear that cell if they are labels, or rename it if they are payoffs",
            )
    if not is_figure(corner) and across and down and not top and not left:
        # Numbers as labels must be told from a matrix whose first cell is missing.
        if (not corner or is_word(corner)) and _are_scales(across, down):
            return 1, 1
        raise grid.error(
            0,
            f"row 1, column 1 is {shown(corner) if corner else 'empty'}. Write a finite payoff "
            "there or, if the first row and column are labels, put a letter in each label",
        )
    if top != left and is_figure(corner):
        return 0, 0  # The words are bad payoffs, and are reported as such.

    rows, columns = len(first_column) - top, len(first_row) - left
    if not top and _may_number(first_row[left:], rows, (0, 1) if left else (0,)):
        raise grid.error(
            0,
            f"{shown(grid.delimiter.join(first_row))} may be labels or payoffs. Delete the row if "
            f"it is labels, or write {first_row[left]} as {first_row[left]}.0 if it is payoffs",
        )
    if top and not left and columns > 1 and _may_number(down, columns, (0, 1)):
        raise grid.error(
            1,
            f"column {shown(corner)} may be labels or payoffs. Clear its heading if it is labels, "
            f"or write {down[0]} as {down[0]}.0 if it is payoffs",
        )
    if left and not top and grid.title:
        line, title = grid.title
        if len(title) >= grid.width and line + 1 == grid.lines[0] and " " not in title[0].strip():
            raise ValueError(
                f"{grid.source}, line {line}: {shown(title[0])} may be a title or a row of empty "
                "cells. Fill in its payoffs, or leave a blank line below it"
            )
    return int(top), int(left)


def _are_labels(cells: list[str]) -> bool:
    return any(map(is_word, cells)) and not any(map(is_figure, cells))


def _are_scales(across: list[str], down: list[str]) -> bool:
    """Whether both edges count their strategies, or list the same rising values, such as prices."""
    if len(across) < 2 or len(down) < 2:
        return False
    values = plain_numbers([cell.replace(",", ".") for cell in across])
    rising = across == down and values is not None and bool((np.diff(values) > 0).all())
    return rising or (counts_up(across) and counts_up(down))


def _may_number(edge: list[str], depth: int, starts: tuple[int, ...]) -> bool:
    """Whether an edge such as 0, 1, 2 may be labels. `depth` is the matrix's other dimension."""
    square_without = len(edge) > 1 and depth == len(edge) + 1
    return (square_without or 2 < len(edge) != depth > 1) and counts_up(edge, starts)
