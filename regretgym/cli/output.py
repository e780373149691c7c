"""Printing results, for people or for programs, and the files that they go to."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from regretgym.core import checks
from regretgym.runs.archive import writable
from regretgym.runs.result import Result
from regretgym.runs.tables import print_table


def prepare_figure(path: Path | None) -> None:
    """Make the folder of a figure, or refuse its name, before the work that it will show."""
    if path:
        from matplotlib.backend_bases import FigureCanvasBase

        formats = FigureCanvasBase.get_supported_filetypes()
        checks.choice("figure format", path.suffix[1:].lower() or "png", formats)
        writable(path, "figure.png")


def print_json(value: Any) -> None:
    """Print strict JSON, in which a number that is not finite becomes null."""
    loose = json.dumps(value, default=lambda array: array.tolist())
    print(json.dumps(json.loads(loose, parse_constant=lambda name: None), indent=2))


def print_result(result: Result, args: argparse.Namespace, as_json: Any) -> None:
    """Print the final metrics or their JSON form, with the notes on how any data was read."""
    if args.json:
        print_json(as_json)
        for note in getattr(result.setup.problem, "notes", ()):
            print(note, file=sys.stderr)
    else:
        print_table(result.summary(), repr(result).strip("<>"))
