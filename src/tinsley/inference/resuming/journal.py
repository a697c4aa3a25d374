"""The results of costly calls since the last saved state, in a file that is only added to."""

import hashlib
import struct
import zlib
from pathlib import Path

import numpy as np

from tinsley.arrays import Floats
from tinsley.files import write_whole

_HEAD = struct.Struct("<16sQI")  # the key, the length of what follows, and its checksum


def _key(label: str, arguments: Floats) -> bytes:
    return hashlib.blake2b(label.encode() + arguments.tobytes(), digest_size=16).digest()


def _record(key: bytes, content: bytes) -> bytes:
    return _HEAD.pack(key, len(content), zlib.crc32(key + content)) + content


class Journal:
    """What is `put` is held until `flush`. A record that a kill has torn ends the file."""

    def __init__(self, path: Path) -> None:
        self._path, self._held = path, list[bytes]()
        self._earlier: dict[bytes, bytes] = {}
        self._used: set[bytes] = set()
        self._end = 0

    def load(self) -> None:
        whole = self._path.read_bytes() if self._path.exists() else b""
        while self._end + _HEAD.size <= len(whole):
            key, length, checksum = _HEAD.unpack_from(whole, self._end)
            content = whole[self._end + _HEAD.size : self._end + _HEAD.size + length]
            if zlib.crc32(key + content) != checksum:
                break
            self._earlier[key] = content
            self._end += _HEAD.size + length

    @property
    def replaying(self) -> bool:
        return bool(self._earlier)

    def get(self, label: str, arguments: Floats) -> Floats | None:
        """What an interrupted run found for these arguments."""
        if (key := _key(label, arguments)) not in self._earlier:
            return None
        self._used.add(key)
        return np.frombuffer(self._earlier[key])

    def put(self, label: str, arguments: Floats, results: Floats) -> None:
        self._held.append(_record(_key(label, arguments), results.tobytes()))

    def flush(self) -> None:
        content = b"".join(self._held)
        with self._path.open("ab") as stream:
            stream.truncate(self._end)
            stream.write(content)
        self._held, self._end = [], self._end + len(content)

    def restart(self) -> None:
        """Forget all that a saved state has made needless."""
        self._earlier = {key: kept for key, kept in self._earlier.items() if key not in self._used}
        content = b"".join(_record(*entry) for entry in self._earlier.items())
        write_whole(self._path, content)
        self._held, self._used, self._end = [], set(), len(content)
