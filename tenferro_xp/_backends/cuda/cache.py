"""Compiled kernels on disk. The cache only ever saves time: any fault in it is a miss."""

import contextlib
import hashlib
import os
import re
import sys
import tempfile

# Room for some ten thousand kernels. The least recently used go first.
MAX_BYTES = 256 << 20
# Trimming reads the whole folder, so a process does it on its first store and then this rarely.
STORES_PER_TRIM = 256

_CHECKSUM_BYTES = 32
_OURS = re.compile(r"[0-9a-f]{64}\.kernel.*")  # The folder may hold other files too.
_stores = 0


def folder() -> str:
    if chosen := os.environ.get("TENFERRO_CACHE_DIR"):
        return os.path.expanduser(chosen)
    base = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return os.path.join(base or os.path.expanduser("~/.cache"), "tenferro_xp")


def load(key: str) -> bytes:
    """Return the binary stored under ``key``; empty if there is none that can be trusted."""
    path = os.path.join(folder(), f"{key}.kernel")
    try:
        with open(path, "rb") as file:
            if not _is_private(os.fstat(file.fileno())):
                return b""
            checksum, binary = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return b""
    if checksum != _checksum(key, binary):
        return b""
    with contextlib.suppress(OSError):
        os.utime(path)
    return binary


def store(key: str, binary: bytes) -> None:
    global _stores
    where = folder()
    with contextlib.suppress(OSError):
        os.makedirs(where, mode=0o700, exist_ok=True)
        if _stores % STORES_PER_TRIM == 0:
            _trim(where)
        _stores += 1
        # Renamed once whole, so that another process sees all of it or nothing.
        descriptor, draft = tempfile.mkstemp(prefix=f"{key}.kernel.", dir=where)
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, binary) + binary)
            os.replace(draft, os.path.join(where, f"{key}.kernel"))
        except BaseException:
            os.unlink(draft)
            raise


def _checksum(key: str, binary: bytes) -> bytes:
    return hashlib.sha256(key.encode() + binary).digest()


def _is_private(status: os.stat_result) -> bool:
    """A binary is code that we run, so nobody else but root may have been able to write it."""
    if sys.platform == "win32":
        return True
    return status.st_uid in (os.geteuid(), 0) and not status.st_mode & 0o022


def _trim(where: str) -> None:
    files = []
    for name in filter(_OURS.fullmatch, os.listdir(where)):
        with contextlib.suppress(OSError):  # Another process may be trimming too.
            status = os.stat(path := os.path.join(where, name))
            files.append((status.st_mtime, status.st_size, path))
    kept = 0
    for _, size, path in sorted(files, reverse=True):
        kept += size
        if kept > MAX_BYTES:
            with contextlib.suppress(OSError):
                os.unlink(path)
