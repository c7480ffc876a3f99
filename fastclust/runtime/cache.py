"""A disk cache of compiled kernels that cannot serve stale code.

numba's own cache misses changes to other files and to options, and its numbered files race between
processes. Here an entry is one file, written atomically and named by a hash of all that went into it.
This relies on numba's private API, so any failure means running uncached.
"""

import functools
import hashlib
import pickle
import re
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba

from fastclust.runtime.interrupts import delaying_interrupts

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (fastclust[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_NUMBA_OPTIONS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE")

_CHECKSUM_BYTES = 32  # an entry is a SHA-256 digest, followed by the payload that it covers

#: Other settings that affect the generated code, by name. They become part of each entry's hash.
build_options: dict[str, object] = {}


def enable_cache(dispatcher: Any) -> None:
    """Cache `dispatcher` on disk, if a folder is writable and numba's internals are as expected."""
    with suppress(Exception):
        dispatcher._cache = _cache_class()(dispatcher.py_func)


def cache_folder(dispatcher: Any) -> str | None:
    """Where a kernel is cached, if anywhere."""
    return dispatcher.stats.cache_path


@functools.cache
def _cache_class() -> type:
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys
    from numba.core.serialize import dumps

    class HashedCache(FunctionCache):
        def load_overload(self, signature: Any, context: Any) -> Any:
            # Ctrl-C is delayed, because LLVM must not be left with a partly loaded library.
            with delaying_interrupts(), suppress(Exception):
                stored = self._entry(signature, context.codegen()).read_bytes()
                checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(payload).digest():
                    # Loading needs numba's allocator, but not the 0.3 s of imports that compiling does.
                    rtsys.initialize(context)
                    return self._impl.rebuild(context, pickle.loads(payload))
            return None

        def save_overload(self, signature: Any, compiled: Any) -> None:
            with suppress(Exception):
                if not compiled.library.has_dynamic_globals:
                    payload = dumps(self._impl.reduce(compiled))
                    entry = self._entry(signature, compiled.codegen)
                    _write(entry, hashlib.sha256(payload).digest() + payload)

        def _entry(self, signature: Any, codegen: Any) -> Path:
            """The entry's path, named ``function-sources-variant.nbc``. The last two parts are hashes."""
            function = self._py_func
            versions = sys.version, numba.__version__, llvmlite.__version__
            numba_options = [getattr(numba.config, name) for name in _NUMBA_OPTIONS]
            options = numba_options, sorted(build_options.items())
            variant = _digest(repr((signature, codegen.magic_tuple(), versions, options)).encode())
            name = f"{function.__module__}.{function.__name__}-{self._sources}-{variant}.nbc"
            return Path(self._cache_path, name)

        def __init__(self, function: Any) -> None:
            super().__init__(function)
            # Read now, while the files still hold the code that was just imported.
            self._sources = _sources_digest(Path(function.__code__.co_filename))

    return HashedCache


def _write(entry: Path, content: bytes) -> None:
    """Write an entry atomically, and remove those of the same function that came from other sources."""
    draft = entry.with_suffix(f".{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(entry)
    finally:
        draft.unlink(missing_ok=True)
    function, sources, _ = entry.name.split("-")
    for other in entry.parent.glob(f"{function}-*.nbc"):
        if other.name.split("-")[1] != sources:
            other.unlink(missing_ok=True)


@functools.cache
def _sources_digest(path: Path) -> str:
    """A hash of a file and of every fastclust module that it imports, however indirectly."""
    paths = [path]
    sources = []
    for known in paths:  # a breadth-first search: the list grows as imports are found
        source, imports = _source_and_imports(known)
        sources.append(source)
        paths += [imported for imported in imports if imported not in paths]
    return _digest(b"".join(sources))


@functools.cache
def _source_and_imports(path: Path) -> tuple[bytes, list[Path]]:
    """A file's source, and the files that it imports at its top level."""
    source = path.read_bytes()
    imported = set()
    for module, names in _IMPORT.findall(source):
        base = _ROOT.joinpath(*module.decode().split("."))
        imported.add(base.with_suffix(".py"))
        if base.is_dir():
            imported |= {base / f"{name}.py" for name in ["__init__", *re.findall(r"\w+", names.decode())]}
    return source, sorted(filter(Path.is_file, imported))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
