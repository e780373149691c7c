"""Stored files: a zip of `meta.json` and NumPy arrays, written whole or not at all."""

import contextlib
import io
import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from regretgym.core import checks

FORMAT = 1
PARTIAL = ".partial"  # the suffix of a file that is still being written


class NewerFormatError(ValueError):
    """The file is sound, but comes from a later release."""


@contextlib.contextmanager
def replacing(path: Path, text: bool = False, sync: bool = True) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` once it is complete."""
    draft = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with draft.open("x", encoding="utf-8", newline="") if text else draft.open("xb") as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write(file: IO[bytes], kind: str, meta: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Equal contents give equal bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        head = json.dumps({"kind": kind, "format": FORMAT, **meta})
        archive.writestr(zipfile.ZipInfo("meta.json"), head)
        for name, values in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.file_size = values.nbytes  # from which zipfile tells whether it needs Zip64
            with archive.open(entry, "w") as member:
                np.lib.format.write_array(member, values, allow_pickle=False)


def read(path: str | os.PathLike[str], kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The metadata and the arrays. Checksums are verified, and nothing is unpickled."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(entry.file_size for entry in archive.infolist())
                checks.fits_in_memory("its contents", size // 32)
                meta = json.loads(archive.read("meta.json"))
                check_format(path, meta, kind)
                return meta, {
                    name.removesuffix(".npy"): np.lib.format.read_array(
                        io.BytesIO(archive.read(name)), allow_pickle=False
                    )
                    for name in archive.namelist()
                    if name.endswith(".npy")
                }
        except NewerFormatError:
            raise
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a stored {kind}: {error}") from None


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    RuntimeError,
    ValueError,
)


def check_format(path: Any, meta: Any, kind: str) -> None:
    if (
        not isinstance(meta, dict)
        or meta.get("kind") != kind
        or type(meta.get("format")) is not int
    ):
        raise ValueError("it holds something else")
    if meta["format"] > FORMAT:
        raise NewerFormatError(
            f"{path} has format {meta['format']}, and this release reads up to {FORMAT}: "
            "upgrade regretgym"
        )
