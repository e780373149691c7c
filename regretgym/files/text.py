"""Reading a file as text, and the limits that every reader shares."""

import os
from pathlib import Path

MAX_BYTES = 250_000_000
MAX_CELLS = 20_000_000


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a UTF-8 file, with any byte-order mark dropped and every line ending as LF."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"expected the path of a file, got {type(path).__name__}")
    too_large = f"{path}: the file is over the limit of {MAX_BYTES // 10**6} MB"
    not_utf8 = f'{path}: the file is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8")'
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise ValueError(too_large)
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)  # A pipe states no size.
    except UnicodeDecodeError:
        raise ValueError(not_utf8) from None
    except FileNotFoundError:
        raise
    except OSError as error:
        raise ValueError(f"{path}: cannot be read ({error.strerror})") from None
    if len(text) > MAX_BYTES:
        raise ValueError(too_large)
    if "\0" in text:
        raise ValueError(not_utf8)
    return text


def shown(value: str) -> str:
    """A value quoted for a message, cut short if it is long."""
    return repr(value if len(value) <= 40 else value[:37] + "...")
