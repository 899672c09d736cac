"""Finished parts of a job, kept on disk so that an interrupted run need not redo them."""

import functools
import hashlib
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from higgskit.errors import InputError
from higgskit.files import whole_file

Arrays = Sequence[np.ndarray]

_PREFIX, _DIGITS = "higgskit-part-", 32


@functools.cache
def code_digest() -> bytes:
    """Of all our source, since the version stays the same from one commit to the next."""
    sources = (path.read_text("utf-8") for path in Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256("\0".join(sorted(sources)).encode()).digest()


def part_path(folder: Path, extension: str, *inputs: bytes) -> Path:
    """Named by a hash of all that the part depends on, so a stale one is never met."""
    digest = hashlib.sha256(code_digest())
    for each in inputs:
        digest.update(hashlib.sha256(each).digest())
    return folder / f"{_PREFIX}{digest.hexdigest()[:_DIGITS]}.{extension}"


def save_part(path: Path, results: Sequence[Arrays]) -> None:
    arrays = [array for result in results for array in result]
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez(file, len(results), *arrays)


def load_part(path: Path) -> list[Arrays] | None:
    """None if it is missing or damaged."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            count, *arrays = stored.values()
    except Exception:  # Damage can send zipfile down any of its decompressors.
        return None
    each = len(arrays) // int(count)
    return [arrays[start : start + each] for start in range(0, len(arrays), each)]


def discard_parts(folder: Path) -> None:
    """Removes the parts, also half-written ones, and the folder unless it holds anything else."""
    name = _PREFIX + "[0-9a-f]" * _DIGITS
    for path in [*folder.glob(f"{name}.*"), *folder.glob(f".{name}.*.part")]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def require_shared(folder: Path) -> None:
    """For a worker that has to write into a folder which another machine has made."""
    if not folder.is_dir():
        raise InputError(f"{folder}: a worker cannot see this folder; use a shared file system")
