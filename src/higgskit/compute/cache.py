"""A disk cache of compiled kernels that cannot go stale.

Numba's own cache looks only at the file that holds the kernel. This one is keyed on every
higgskit file which that file imports, directly or not, and lives outside the installation.
"""

import contextlib
import functools
import hashlib
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from higgskit.errors import InputError
from higgskit.files import cache_folder, whole_file

_SOURCE_ROOT = Path(__file__).parents[2]
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_IMPORT = re.compile(r"^ *(?:from|import) (higgskit[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)


@functools.cache
def _source_and_imports(path: Path, root: Path) -> tuple[str, list[Path]]:
    """A file's text, and the files under `root` that its import statements name."""
    source, candidates = path.read_text(encoding="utf-8"), []
    for module, names in _IMPORT.findall(source):
        base = root.joinpath(*module.split("."))
        for stem in [base, *(base / name for name in re.findall(r"\w+", names))]:
            candidates += [stem.with_suffix(".py"), stem / "__init__.py"]
    return source, [each for each in candidates if each.is_file()]


@functools.cache
def source_digest(path: Path, root: Path = _SOURCE_ROOT) -> str:
    """A hash of the file at `path` and of all the higgskit source that it imports."""
    sources: dict[Path, str] = {}
    pending = [path]
    while pending:
        current = pending.pop()
        if current not in sources:
            sources[current], imported = _source_and_imports(current, root)
            pending += imported
    return hashlib.sha256("\0".join(sorted(sources.values())).encode()).hexdigest()[:20]


def store(path: Path, content: bytes) -> None:
    """Keep `content` and a checksum, if the cache can be written."""
    with contextlib.suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as temporary:
            temporary.write_bytes(content + hashlib.sha256(content).digest())


def stored(path: Path) -> bytes | None:
    """What `store` kept; None if it is missing or damaged."""
    try:
        found = path.read_bytes()
    except OSError:
        return None
    content, checksum = found[:-_CHECKSUM_SIZE], found[-_CHECKSUM_SIZE:]
    return content if hashlib.sha256(content).digest() == checksum else None


class _Locator(caching._CacheLocator):
    def __init__(self, function: Callable[..., Any], file: str) -> None:
        self._py_file = file
        self._digest = source_digest(Path(file))

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(cache_folder() / "kernels")

    def get_source_stamp(self) -> str:
        return self._digest

    def get_disambiguator(self) -> str:
        return self._digest


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Entries:
    """One file for each signature and CPU.

    Numba numbers its files through an index. Two processes can take the same number at once,
    which leaves the index pointing at the code of another signature, or of another CPU.
    """

    def __init__(self, stem: Path) -> None:
        self._stem = stem

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature, *rest = key
        text = repr([numba.__version__, *map(str, signature), *rest])
        return Path(f"{self._stem}.{hashlib.sha256(text.encode()).hexdigest()[:20]}")

    def save(self, key: tuple[Any, ...], code: Any) -> None:
        store(self._path(key), serialize.dumps((key, code)))

    def load(self, key: tuple[Any, ...]) -> Any:
        if (content := stored(self._path(key))) is None:
            return None
        # Two types, such as named tuples of different modules, can have the same name.
        own_key, code = pickle.loads(content)
        return code if own_key == key else None


class KernelCache(caching.FunctionCache):
    """Where the cache cannot be read or written, the kernel is compiled each time."""

    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Entries(Path(self.cache_path, self._impl.filename_base))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import its whole compiler, half a second that cached code never needs.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def _guard_against_spurious_io_errors(self) -> contextlib.suppress:
        return contextlib.suppress(OSError)
