"""Data sets, from delimited text or a pandas DataFrame."""

import contextlib
import difflib
import os
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from regretgym.files.cells import CellError, decimal_marks, is_figure, is_word, to_numbers
from regretgym.files.grid import Grid, counts_up, read_grid
from regretgym.files.text import read_text, shown

if TYPE_CHECKING:
    import pandas as pd

Column: TypeAlias = str | int
_SAMPLE_CELLS = 2000


class _Position(int):
    """A column's position as a table gave it, which no integer name can be mistaken for."""


class Table(ABC):
    """Named columns of equal length. A column's cells are checked only when it is asked for.

    A column is chosen by name or by position from 0. Letter case and surrounding spaces are
    forgiven where one column matches.
    """

    def __init__(self, source: str, names: list[str], rows: int) -> None:
        if not rows or not names:
            raise ValueError(f"{source}: the table has no rows of data")
        self._source, self._names, self._rows = source, names, rows

    @property
    def names(self) -> list[str]:
        """The columns' names; "0", "1" and so on for a file with no header."""
        return list(self._names)

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        return f"<Table of {self._rows:,} rows from {self._source}: {self._listing()}>"

    def numbers(self, columns: Column | Iterable[Column]) -> np.ndarray:
        """The chosen columns as a new, finite float64 array of shape (rows, k)."""
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            columns = [columns]
        positions = [self.position(column) for column in columns]
        values = np.empty((self._rows, len(positions)))
        for k, position in enumerate(positions):
            try:
                values[:, k] = self._numbers(position)
            except CellError as error:
                raise self._error(error.index, position, str(error)) from None
        return values

    def labels(self, column: Column) -> list[str]:
        """A column as text, without surrounding spaces. Empty cells are refused."""
        position = self.position(column)
        labels = [cell.strip() for cell in self._text(position)]
        if "" in labels:
            raise self._error(labels.index(""), position, "the cell is empty. Fill it in")
        return labels

    def counts(self, column: Column) -> np.ndarray:
        """A column of whole numbers from 0 up, as int64."""
        values = self.numbers(column)[:, 0]
        if (wrong := (values != np.round(values)) | (values < 0) | (values > 2**53)).any():
            row = int(wrong.argmax())
            problem = f"{values[row]:g} is not a whole number from 0 up"
            raise self._error(row, self.position(column), problem)
        return values.astype(np.int64)

    def categories(self, column: Column) -> tuple[tuple[Any, ...], np.ndarray]:
        """A column's distinct labels in order, and each row's index among them.

        If all of them are numbers they are read as such, so that 10 follows 9 and 1.0 is 1.
        Labels that differ only in case, spacing or a final full stop are refused.
        """
        labels: Any = [unicodedata.normalize("NFC", label) for label in self.labels(column)]
        with contextlib.suppress(ValueError):
            numbers = self.numbers(column)[:, 0]
            if np.abs(numbers).max() < 2**53:  # longer ids would be rounded into each other
                labels = numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers
        distinct, indices = np.unique(labels, return_inverse=True)
        spellings: dict[str, str] = {}
        for label in distinct.tolist() if distinct.dtype.kind == "U" else ():
            plain = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
            if (other := spellings.setdefault(plain, label)) != label:
                problem = f"{shown(label)} may mean {shown(other)}. Spell them alike, or rename one"
                raise self._error(labels.index(label), self.position(column), problem)
        return tuple(distinct.tolist()), indices

    def positions(self) -> list[int]:
        """Those of all the columns."""
        return [_Position(j) for j in range(len(self._names))]

    def position(self, column: Column) -> int:
        """Where a column lies in `names`."""
        count = len(self._names)
        if isinstance(column, str):
            return _Position(self._named(column))
        if isinstance(column, bool) or not isinstance(column, int | np.integer):
            raise ValueError(f"a column is chosen by its name or its position, not by {column!r}")
        if not -count <= column < count:
            raise ValueError(
                f"{self._source}: no column at position {column}; they run from 0 to {count - 1}"
            )
        return _Position(int(column) % count)

    def _named(self, name: str) -> int:
        folded = [known.strip().casefold() for known in self._names]
        wanted = name.strip().casefold()
        matches = [j for j, known in enumerate(folded) if known == wanted]
        matches = [j for j in matches if self._names[j] == name.strip()] or matches
        if len(matches) > 1:
            raise ValueError(
                f"{self._source}: {name!r} matches the columns at positions {matches}. "
                "Choose one by position, or rename them"
            )
        if not matches:
            near = difflib.get_close_matches(wanted, folded, n=1)
            hint = f" Did you mean {self._names[folded.index(near[0])]!r}?" if near else ""
            raise ValueError(
                f"{self._source}: no column is named {name!r}.{hint} "
                f"The columns are {self._listing()}"
            )
        return matches[0]

    def _listing(self) -> str:
        return ", ".join(map(shown, self._names[:20])) + (", ..." if len(self._names) > 20 else "")

    def _error(self, row: int, position: int, problem: str) -> ValueError:
        place = f"{self._place(row)}: row {row + 1}, column {shown(self._names[position])}"
        return ValueError(f"{self._source}, {place}: {problem}")

    @abstractmethod
    def _place(self, row: int) -> str: ...

    @abstractmethod
    def _text(self, position: int) -> list[str]: ...

    @abstractmethod
    def _numbers(self, position: int) -> np.ndarray: ...


def read_table(source: "str | os.PathLike[str] | pd.DataFrame") -> Table:
    """Read a data set from a CSV or TSV file, or take a snapshot of a DataFrame."""
    if isinstance(source, str | os.PathLike):
        return _FileTable(read_grid(read_text(source), str(source)))
    import pandas as pd

    if not isinstance(source, pd.DataFrame):
        raise ValueError(f"expected a file's path or a DataFrame, got {type(source).__name__}")
    return _FrameTable(source)


class _FileTable(Table):
    def __init__(self, grid: Grid) -> None:
        self._grid, self._top = grid, int(_has_header(grid))
        names = grid.row(0) if self._top else [str(j) for j in range(grid.width)]
        names[0] = names[0].removeprefix("# ")  # As `numpy.savetxt` writes a header.
        super().__init__(grid.source, names, len(grid.lines) - self._top)
        sample = grid.cells[self._top * grid.width : grid.width + _SAMPLE_CELLS]
        # One cell of each kind is enough to show the file's decimal mark.
        self._nearby = list({decimal_marks(cell): cell for cell in sample}.values())

    def _place(self, row: int) -> str:
        return f"line {self._grid.lines[row + self._top]}"

    def _text(self, position: int) -> list[str]:
        return self._grid.column(position, self._top)

    def _numbers(self, position: int) -> np.ndarray:
        return to_numbers(self._text(position), self._grid.delimiter, self._nearby)


class _FrameTable(Table):
    def __init__(self, frame: "pd.DataFrame") -> None:
        super().__init__("DataFrame", [str(name).strip() for name in frame.columns], len(frame))
        self._frame = frame.copy()

    def position(self, column: Column) -> int:
        position = super().position(column)
        labels = list(self._frame.columns)
        if (
            not isinstance(column, str | _Position)
            and column in labels
            and labels[position] != column
        ):
            raise ValueError(
                f"DataFrame: {column} is the position of one column and the name of another. "
                f"Ask for {self._names[position]!r} or {str(column)!r}, in quotes"
            )
        return position

    def _place(self, row: int) -> str:
        return f"index {self._frame.index[row]}"

    def _text(self, position: int) -> list[str]:
        column = self._frame.iloc[:, position]
        return ["" if gap else str(cell) for cell, gap in zip(column, column.isna(), strict=True)]

    def _numbers(self, position: int) -> np.ndarray:
        column = self._frame.iloc[:, position]
        if column.dtype.kind not in "biuf":
            return to_numbers(self._text(position), ",")
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if (bad := ~np.isfinite(values)).any():
            row = int(bad.argmax())
            raise CellError(row, f"{values[row]} is not a finite number. Replace it with one")
        return values


def _has_header(grid: Grid) -> bool:
    """Whether the first row names the columns. Raises ValueError if nothing can tell."""
    first = grid.row(0)
    figures = [cell for cell in first if is_figure(cell)]
    if not figures:
        return any(map(is_word, first))
    below = [grid.row(i) for i in range(1, min(len(grid.lines), 20))]
    if not below:
        return False
    over_figures = any(
        is_word(cell)
        and any(is_figure(row[j]) for row in below)
        and not any(is_word(row[j]) for row in below)
        for j, cell in enumerate(first)
    )
    years = re.fullmatch(r"(?:19|20)\d\d", figures[0])
    numbered = counts_up(figures, [int(figures[0])] if years else [0, 1])
    if over_figures and numbered:
        return True
    if not first[0] and counts_up(first[1:], [0]) and counts_up([row[0] for row in below], [0]):
        return True  # As pandas writes a frame with no names.
    fractional = all("." in cell or "," in cell for cell in below[0] if is_figure(cell))
    unnamed = counts_up(first, [0]) and (len(first) > 2 or fractional)
    if over_figures or unnamed or (years and numbered and len(figures) > 1):
        raise grid.error(
            0,
            f"{shown(grid.delimiter.join(first))} may be a header or data. Start the file with a "
            "header that has a letter in every name",
        )
    if grid.title and grid.title[0] + 1 == grid.lines[0]:
        _check_title(grid, *grid.title)
    return False


def _check_title(grid: Grid, line: int, title: list[str]) -> None:
    """Refuse a line directly above headerless data if it may be more than a title."""
    if len(title) == 1 and grid.width == 2 and re.fullmatch(r"-?\d+", "".join(grid.row(0))):
        other = f"the name of one column of numbers such as {grid.delimiter.join(grid.row(0))}"
    elif len(title) >= grid.width and is_word(grid.row(0)[0]):
        other = "a row with empty cells"
    else:
        return
    raise ValueError(
        f"{grid.source}, line {line}: {shown(title[0])} may be a title or {other}. "
        "Give the file a header that names every column, and plain numbers with decimal points"
    )
