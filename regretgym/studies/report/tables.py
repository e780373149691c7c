"""Tables, and their CSV and LaTeX forms. Names stay text in each."""

import csv
import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regretgym.runs import archive
from regretgym.studies.rows import inert
from regretgym.studies.statistics import Estimate

_HEADINGS = {"iqm": "IQM", "nash": "Nash"}
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    # These would form ligatures, or be read as arguments of the row break before them.
    **{char: f"{{{char}}}" for char in "-[]*"},
}
_GREEK = re.compile(r"GREEK SMALL LETTER ((?!FINAL|OMICRON)\w+)")


@dataclass(frozen=True)
class Table:
    """Entries are text, whole numbers, floats, estimates or None."""

    stem: str
    rows: list[dict[str, Any]]

    def write(self, folder: Path) -> list[str]:
        """Write both forms under `folder`, and return their paths from there."""
        names = [f"tables/{self.stem}.csv", f"tables/{self.stem}.tex"]
        with archive.replacing(folder / names[0], text=True, sync=False) as file:
            flat = [flattened(row) for row in self.rows]
            writer = csv.DictWriter(
                file, list({k: 0 for row in flat for k in row}), lineterminator="\n"
            )
            writer.writeheader()
            writer.writerows({key: inert(value) for key, value in row.items()} for row in flat)
        with archive.replacing(folder / names[1], text=True, sync=False) as file:
            file.write(self.latex())
        return names

    def latex(self) -> str:
        first = self.rows[0]
        columns = "".join("l" if isinstance(value, str) else "r" for value in first.values())
        lines = [" & ".join(map(_latex_entry, row.values())) + r" \\" for row in self.rows]
        head = " & ".join(latex_text(heading(key)) for key in first) + r" \\"
        start = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
        return "\n".join([*start, head, r"\midrule", *lines, r"\bottomrule", r"\end{tabular}", ""])


def flattened(row: dict[str, Any]) -> dict[str, Any]:
    """The row with three columns for each estimate."""
    flat: dict[str, Any] = {}
    for key, value in row.items():
        parts = value if isinstance(value, Estimate) else [value]
        flat |= dict(zip((key, f"{key}_low", f"{key}_high"), parts, strict=False))
    return flat


def heading(key: str) -> str:
    text = " ".join(_HEADINGS.get(word, word) for word in key.split("_"))
    return text[0].upper() + text[1:]


def shown(value: Any) -> list[str]:
    """A number as it is printed, followed by the ends of its interval if that has a width."""
    if isinstance(value, int):
        return [f"{value:,}"]
    if not isinstance(value, Estimate):
        return [_rounded(value, 3)]
    width, size = value.high - value.low, abs(value.value)
    if not (width > 1e-9 * size and not math.isnan(size)):
        return [_rounded(value.value, 4)]
    # Enough digits to tell the ends apart.
    digits = (
        2 + math.floor(math.log10(size)) - math.floor(math.log10(width))
        if 0 < size / width < math.inf
        else 3
    )
    return [_rounded(part, min(max(digits, 3), 6)) for part in value]


def _rounded(value: float | None, digits: int) -> str:
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e7 else f"{value:#.{digits}g}"
    text = re.sub(r"e\+?(-?)0*", r"e\1", text).rstrip(".")
    return text.replace("-", "−") if value else "0"


def latex_text(text: str) -> str:
    def escaped(char: str) -> str:
        if greek := _GREEK.fullmatch(unicodedata.name(char, "")):
            return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
        return _LATEX.get(char, char)

    return "".join(map(escaped, text))


def _latex_entry(value: Any) -> str:
    if isinstance(value, str):
        return latex_text(value)

    def number(text: str) -> str:
        text = text.replace("−", "-").replace(",", "{,}").replace("∞", r"\infty")
        return re.sub(r"e(-?\d+)", r"{\\times}10^{\1}", text).replace("–", r"\mbox{--}")

    middle, *ends = map(number, shown(value))
    return f"${middle}$" + (rf" {{\scriptsize$[{ends[0]}, {ends[1]}]$}}" if ends else "")
