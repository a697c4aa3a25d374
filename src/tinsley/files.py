"""Writing a file so that a kill or a full disk leaves the earlier one as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def drafted(path: Path, content: bytes) -> Iterator[Path]:
    """The content on disk beside `path`, under a hidden name that is gone afterwards."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> Path:
    """The file takes its name only when all of it is there."""
    with drafted(path, content) as draft:
        return draft.replace(path)
