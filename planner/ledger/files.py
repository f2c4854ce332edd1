"""Writing exports and saved plans, whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

# How the two kinds of ledger file begin.
SQLITE, EXPORT = b"SQLite format 3\0", b'{\n  "applies":'


def replace_file(path: Path, pieces: Iterable[bytes], *, private: bool) -> None:
    """The old file gives way only to one that is complete, and on the disk. Raises `OSError`.

    A private file gets the mode 0600; any other keeps the old one's.
    """
    target = Path(os.path.realpath(path))
    # dnsmasq reads every file of a directory that it watches, except those that start with a dot.
    draft = target.parent / f".topoplan-{secrets.token_hex(8)}"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
    try:
        with open(descriptor, "wb") as stream:
            if not private and target.exists():
                shutil.copymode(target, draft)
            stream.writelines(pieces)
            stream.flush()
            os.fsync(descriptor)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def begins_with(path: Path, *starts: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(max(map(len, starts))).startswith(starts)
