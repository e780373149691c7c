"""Stored files: a zip of a JSON head and NumPy arrays, written whole or not at all."""

import contextlib
import io
import json
import math
import os
import posixpath
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from regretgym.core import checks
from regretgym.core.checks import IncompatibleError

# Raise a kind's format whenever its file changes, or for policies the meaning of an observation.
# Its reader then converts the earlier formats, and the stored examples in the tests must pass.
FORMATS = {"result": 1, "cell": 1, "study": 1, "policy": 4, "training": 1}
# These kinds are folders within Stable-Baselines3's own archive.
_HEADS = {"policy": "regretgym/card.json", "training": "study/meta.json"}
DRAFTS = f".{'[0-9a-f]' * 32}.partial"  # matches the files that are still being written


def writable(path: str | os.PathLike[str], example: str) -> Path:
    """The path of a file, with its folder made. An error if nothing can be written there."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder: name a file, such as {path / example}")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(f"cannot write in {path.parent}: choose another folder")
    return path


@contextlib.contextmanager
def replacing(path: Path, text: bool = False, sync: bool = True) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` once it is complete."""
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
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
    """Add to the zip in `file`, which may be empty. Equal contents give equal bytes."""
    head = _HEADS.get(kind, "meta.json")
    with zipfile.ZipFile(file, "a") as archive:
        text = json.dumps({"kind": kind, "format": FORMATS[kind], **meta})
        archive.writestr(zipfile.ZipInfo(head), text)
        for name, values in arrays.items():
            entry = zipfile.ZipInfo(posixpath.join(posixpath.dirname(head), f"{name}.npy"))
            entry.file_size = values.nbytes  # from which zipfile tells whether it needs Zip64
            with archive.open(entry, "w") as member:
                np.lib.format.write_array(member, values, allow_pickle=False)


def read(
    path: str | os.PathLike[str], kind: str, limit: float = math.inf
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The head and the arrays, of `limit` bytes at most. It checks sums, and unpickles nothing."""
    head = _HEADS.get(kind, "meta.json")
    folder = head.removesuffix(posixpath.basename(head))
    with Path(path).open("rb") as file, decoding(path, kind), zipfile.ZipFile(file) as archive:
        own = [entry for entry in archive.infolist() if entry.filename.startswith(folder)]
        if (size := sum(entry.file_size for entry in own)) > limit:
            raise IncompatibleError(f"{path} unpacks to more than the limit of {limit:,} bytes")
        checks.fits_in_memory("its contents", size // 32)
        check_format(path, meta := json.loads(archive.read(head)), kind)
        return meta, {
            entry.filename[len(folder) : -4]: np.lib.format.read_array(
                io.BytesIO(archive.read(entry)), allow_pickle=False
            )
            for entry in own
            if entry.filename.endswith(".npy")
        }


@contextlib.contextmanager
def decoding(path: Any, kind: str) -> Iterator[None]:
    """Blames the file for any error, as zipfile, JSON and NumPy each fail in many ways."""
    try:
        yield
    except IncompatibleError:
        raise
    except Exception as error:
        raise ValueError(f"{path} is damaged, or is not a stored {kind}: {error}") from error


def check_format(path: Any, meta: Any, kind: str) -> None:
    """A sound file from a later release raises an `IncompatibleError`."""
    if meta.get("kind", "policy") != kind:  # the first policies name no kind
        raise ValueError("it holds something else")
    if checks.integer("its format", meta["format"], 1) > FORMATS[kind]:
        raise IncompatibleError(
            f"{path} has format {meta['format']}, and this release reads up to {FORMATS[kind]}: "
            "upgrade regretgym"
        )
