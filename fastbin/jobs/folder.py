"""`Folder`: the lock, the checkpoint and the unfinished files of one output."""

import json
import os
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

import filelock

from fastbin.errors import BusyError, TooLargeError
from fastbin.host import format_size
from fastbin.io.atomic import final_path

INTERVAL = 1.0  # Seconds between checkpoints.
_STATE, _NEXT_STATE, _LOCK = "checkpoint.json", "checkpoint.new", "lock"
_FILES = ("result", "buckets", "footers")


class Folder:
    """`OUT.unfinished`, beside the output, so that a rename can put the result in place.

    A checkpoint holds each file's length, and is written once those bytes are on the disk.
    Resuming cuts the files back to these lengths.
    """

    def __init__(self, out: str | os.PathLike[str]) -> None:
        self.final = final_path(out)
        self.path = self.final.with_name(self.final.name + ".unfinished")
        self._lock = filelock.FileLock(self.path / _LOCK, timeout=0)
        self._files: dict[str, IO[bytes]] = {}
        self._writer = ThreadPoolExecutor(1, "fastbin-checkpoint")
        self._saving: Future[None] | None = None
        self._saved_at = time.monotonic()
        self.discarded = False
        self.path.mkdir(exist_ok=True)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise BusyError(
                f"another run is writing {out}; wait for it to end, or name another output"
            ) from None

    def resume(self, identity: str) -> dict[str, Any]:
        """The last state saved under this identity, if its files are whole. Else start afresh."""
        self._identity = identity
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            saved = json.loads((self.path / _STATE).read_bytes())
            sizes = {self.path / name: saved["sizes"][name] for name in _FILES}
            sizes = {path: size for path, size in sizes.items() if size}
            whole = all(path.stat().st_size >= size for path, size in sizes.items())
            if whole and saved["identity"] == identity:
                for name in _FILES:
                    self.open(name).truncate(saved["sizes"][name])
                return saved["state"]
        self.discarded = (self.path / _STATE).exists()
        self.clear()
        return {}

    def open(self, name: str) -> IO[bytes]:
        if name not in self._files:
            (self.path / name).touch()
            self._files[name] = open(self.path / name, "r+b")  # noqa: SIM115  (see close)
        return self._files[name]

    def require_disk(self, n_bytes: int) -> None:
        """Refuse early. What an earlier run has already written counts as room."""
        stats = (os.fstat(file.fileno()) for file in self._files.values())
        held = sum(512 * getattr(stat, "st_blocks", stat.st_size // 512) for stat in stats)
        if n_bytes > (room := shutil.disk_usage(self.path).free + held):
            raise TooLargeError(
                f"writing {self.final} needs at least {format_size(n_bytes)}, but its disk has "
                f"{format_size(room)} free; make room, or write somewhere else"
            )

    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= INTERVAL

    def save(self, state: dict[str, Any]) -> None:
        """Work goes on while the disk catches up, but never gets two checkpoints ahead of it."""
        sizes = dict.fromkeys(_FILES, 0)
        for name, file in self._files.items():
            file.flush()
            sizes[name] = os.fstat(file.fileno()).st_size
        text = json.dumps({"identity": self._identity, "sizes": sizes, "state": state})
        self._wait()
        self._saving = self._writer.submit(self._commit, text, list(self._files.values()))
        self._saved_at = time.monotonic()

    def _commit(self, text: str, files: list[IO[bytes]]) -> None:
        for file in files:
            os.fsync(file.fileno())
        with open(self.path / _NEXT_STATE, "w") as checkpoint:
            checkpoint.write(text)
            checkpoint.flush()
            os.fsync(checkpoint.fileno())
        (self.path / _NEXT_STATE).replace(self.path / _STATE)

    def _wait(self) -> None:
        if self._saving is not None:
            self._saving.result()

    def publish(self) -> None:
        """Give the whole result its final name."""
        result = self.open("result")
        result.flush()
        os.fsync(result.fileno())
        self._wait()
        result.close()
        if self.final.exists():
            shutil.copymode(self.final, self.path / "result")
        (self.path / "result").replace(self.final)
        self.clear()

    def _close_files(self) -> None:
        while self._files:
            with suppress(OSError):  # Bytes that a full disk refused are in no checkpoint.
                self._files.popitem()[1].close()

    def clear(self) -> None:
        """Remove the checkpoint first, so that it never describes files that have changed."""
        self._close_files()
        for name in (_STATE, _NEXT_STATE, *_FILES):
            (self.path / name).unlink(missing_ok=True)

    def close(self) -> None:
        """Keep the folder only if it holds something to resume from."""
        self._writer.shutdown()
        self._close_files()
        if not (self.path / _STATE).exists():
            self.clear()
            with suppress(OSError):
                (self.path / _LOCK).unlink()
        self._lock.release()
        with suppress(OSError):
            self.path.rmdir()
