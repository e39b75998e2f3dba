"""A disk cache for compiled code that suits batch hosts.

Numba's own cache raises where no folder is writable, runs stale code when a callee's file
changes, and shares an unlocked index between writers. Here an entry is one checksummed file,
named for everything its code depends on and renamed into place, so it is whole or it is ignored.
"""

import hashlib
import os
import pickle
import re
import sys
import tempfile
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys


def folders() -> list[Path]:
    """Where entries are looked for. They are written to the first that allows it."""
    if chosen := os.environ.get("FASTBIN_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    beside_code = Path(__file__).parent / "__pycache__"
    return [beside_code, user / "fastbin"] if user.is_absolute() else [beside_code]


def writable_folder() -> Path | None:
    """Where new entries go, if anywhere."""
    for folder in folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder):
                return folder
    return None


@cache
def source_stamp(module_name: str) -> str:
    """A digest of the module's file and of every fastbin module that it takes code from."""
    sources: dict[str, bytes] = {}
    waiting = [module_name]
    while waiting:
        if (name := waiting.pop()) in sources:
            continue
        sources[name] = Path(sys.modules[name].__file__ or "").read_bytes()
        for value in list(vars(sys.modules[name]).values()):
            home = getattr(value, "__module__", None) or getattr(value, "__name__", None)
            if isinstance(home, str) and home.startswith("fastbin."):
                waiting.append(home)
        # A constant is compiled in too, but does not know where it came from.
        imported = re.findall(r"^from (fastbin\.\S+) import", sources[name].decode(), re.MULTILINE)
        waiting += [home for home in imported if not hasattr(sys.modules[home], "__path__")]
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()


class DiskCache(caching.NullCache):
    """The cache of one function. Closures must differ in `__qualname__`."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        versions = (numba.__version__, sys.version, codegen.magic_tuple(), numba.config.BOUNDSCHECK)
        key = (function.__qualname__, str(signature), source_stamp(function.__module__), versions)
        return f"{function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context.codegen())
        for folder in folders():
            with suppress(OSError):
                entry = (folder / name).read_bytes()
                if hashlib.sha256(entry[32:]).digest() == entry[:32]:
                    rtsys.initialize(context)
                    return compiler.CompileResult._rebuild(context, *pickle.loads(entry[32:]))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return
        name = self._file_name(signature, compiled.codegen)
        body = serialize.dumps(compiled._reduce())
        for folder in folders():
            unfinished = folder / f"{uuid.uuid4().hex}.unfinished"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                unfinished.write_bytes(hashlib.sha256(body).digest() + body)
                unfinished.replace(folder / name)
                return
            except OSError:
                with suppress(OSError):
                    unfinished.unlink()
