"""Writing a file so that its name only ever holds a whole result."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def final_path(path: str | os.PathLike[str]) -> Path:
    """The file that writing to `path` replaces, with links followed."""
    final = Path(os.path.realpath(path))
    if not final.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {final.parent} does not exist")
    if final.exists() and not final.is_file():
        raise FileExistsError(f"cannot write {path}: it is a folder or a device; name a file")
    return final


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary name that becomes `path` on success and is removed on failure."""
    final = final_path(path)
    unfinished = final.with_name(f".{uuid.uuid4().hex[:12]}.unfinished")
    try:
        yield unfinished
        with open(unfinished, "r+b") as written:
            os.fsync(written.fileno())
        if final.exists():
            unfinished.chmod(final.stat().st_mode)
        unfinished.replace(final)
    finally:
        unfinished.unlink(missing_ok=True)
