"""The files of public releases: found on this machine, or else downloaded once. All are hashed."""

import hashlib
import os
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from tinsley.errors import DownloadError, InputError

UPSTREAM = "https://raw.githubusercontent.com"
ARCHIVES = "https://github.com"
_TIMEOUT = 20  # seconds without an answer


class Pinned(NamedTuple):
    """An entry of releases.toml. `source` is the repository, the commit and the path."""

    source: str
    sha256: str
    bytes: int
    zipped: bool = False
    """Whether it is a table inside a release's archive. The hash is then of its numbers."""

    @property
    def url(self) -> str:
        root = os.environ.get("TINSLEY_MIRROR") or (ARCHIVES if self.zipped else UPSTREAM)
        return f"{root.rstrip('/')}/{quote(self.source)}"


@cache
def pinned() -> dict[str, Pinned]:
    """By the file's path in a data folder."""
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return {name: Pinned(**entry) for name, entry in tomllib.loads(text).items()}


def cache_folder() -> Path:
    """Where downloads, and what is worked out from them, are kept."""
    if chosen := os.environ.get("TINSLEY_CACHE"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("tinsley")


def _intact(path: Path, name: str) -> bool:
    if pinned()[name].zipped:
        try:
            numbers = np.loadtxt(path).astype("<f4")
        except ValueError:
            return False
        return hashlib.sha256(numbers.tobytes()).hexdigest() == pinned()[name].sha256
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == pinned()[name].sha256


def find(name: str) -> Path | None:
    """The file in TINSLEY_DATA, or else in the cache; None if it must be downloaded."""
    if given := os.environ.get("TINSLEY_DATA"):
        path = Path(given).expanduser() / name
        if path.is_file():
            if _intact(path, name):
                return path
            raise InputError(
                f"{path} is not the released file: its SHA-256 should be {pinned()[name].sha256}. "
                "Restore or remove it. To use changed data, give them as your own table."
            )
    path = cache_folder() / "data" / name
    return path if path.is_file() and _intact(path, name) else None


def locate(names: Sequence[str]) -> list[Path]:
    """The files, downloaded if need be."""
    found = {name: find(name) for name in names}
    folder = cache_folder() / "data"
    download([name for name, path in found.items() if path is None], folder)
    return [path or folder / name for name, path in found.items()]


def download(names: Sequence[str], folder: Path) -> None:
    """Fetch into a data folder. A file takes its name only once its hash is right."""
    for position, name in enumerate(names):
        try:
            _fetch(name, folder / name)
        except (OSError, ValueError) as error:
            raise DownloadError(_advice(names[position:], folder, error)) from error


def _fetch(name: str, path: Path) -> None:
    import pooch

    entry = pinned()[name]
    print(f"tinsley: downloading {name} ({entry.bytes / 1e6:.2g} MB)", file=sys.stderr)
    pooch.get_logger().setLevel("WARNING")
    path.parent.mkdir(parents=True, exist_ok=True)
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT)
    if entry.zipped:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            archive = pooch.retrieve(entry.url, None, path=folder, downloader=downloader)
            _unpack(Path(archive), name).replace(path)
    else:
        pooch.retrieve(entry.url, entry.sha256, path.name, path.parent, downloader=downloader)
    # A temporary file is private to its owner, and a group may share this folder.
    path.chmod(path.parent.stat().st_mode & 0o666)


def _unpack(archive: Path, name: str) -> Path:
    table = archive.with_name(Path(name).name)
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(archive) as content:
        for member in content.infolist():
            if (
                Path(member.filename).name == table.name
                and member.file_size < 10 * pinned()[name].bytes
            ):
                table.write_bytes(content.read(member))
    if not (table.exists() and _intact(table, name)):
        raise ValueError("the hash of its numbers differs")
    return table


def _advice(names: Sequence[str], folder: Path, error: Exception) -> str:
    if isinstance(error, ValueError) and "hash" in str(error):
        cause = "what arrived is not the released file"
    else:
        cause = getattr(error, "strerror", None) or type(error).__name__
    places = "".join(
        f"\n  {pinned()[name].url}\n    {'its table ' * pinned()[name].zipped}as {folder / name}"
        for name in names
    )
    return (
        f"could not download {names[0]} ({cause}). Try again, or get these elsewhere and save:"
        f"{places}\nOr run 'tinsley data fetch --to DIR' where there is a network, copy DIR here, "
        "and set TINSLEY_DATA to it."
    )
