"""A Cobaya input with its `!defaults` merged in, and the file and line of every value."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tinsley.config.document import MAX_ENTRIES, Entry, claim, read_document

_INCLUDE = "!defaults"
MAX_INCLUDES = 50


@dataclass(frozen=True)
class Item:
    """`value` is a dict of items, or else plain."""

    place: str
    value: Any

    @property
    def parts(self) -> dict[str, "Item"]:
        return dict(self.value) if isinstance(self.value, dict) else {}

    @property
    def plain(self) -> Any:
        return (
            {k: item.plain for k, item in self.parts.items()}
            if isinstance(self.value, dict)
            else self.value
        )


@dataclass
class _Reading:
    files: list[Path] = field(default_factory=list)
    entries: int = 0

    def file(self, path: Path) -> Item:
        self.files.append(path)
        root = read_document(path, tags=[_INCLUDE])[0]
        return self.item(root, root.place)

    def item(self, entry: Entry, place: str) -> Item:
        self.entries += 1
        if len(self.files) > MAX_INCLUDES or self.entries > MAX_ENTRIES:
            raise entry.error(
                f"{_INCLUDE} goes past {MAX_INCLUDES} files or {MAX_ENTRIES:,} entries."
            )
        if entry.node.tag == _INCLUDE:
            found = Item(place, {})
            for included in entry.items():
                path = entry.path.parent / included.text(_INCLUDE)
                choices = [
                    path.with_name(path.name + end) for end in ("", ".yaml", ".yml") if path.name
                ]
                found = _merged(found, self.file(next(filter(Path.is_file, choices), path)))
            return found
        if not entry.is_mapping:
            return Item(place, entry.plain())
        seen: dict[str, Entry] = {}
        own, inherited = {}, Item(place, {})
        for key, value in entry.pairs("this"):
            claim(seen, name := key.text("a key"), key)
            if name == "<<":
                for base in reversed(value.items()):
                    inherited = Item(place, inherited.parts | self.item(base, key.place).parts)
            else:
                own[name] = self.item(value, key.place)
        return Item(place, inherited.parts | own)


def _merged(old: Item, new: Item) -> Item:
    """As in Cobaya, the later wins, but an empty value keeps a mapping."""
    if not (isinstance(old.value, dict) and (new.value is None or isinstance(new.value, dict))):
        return new
    ours, theirs = old.parts, new.parts
    both = {name: _merged(ours[name], theirs[name]) for name in ours.keys() & theirs.keys()}
    return Item(new.place, ours | theirs | both)


def read_source(path: Path) -> Item:
    """The whole input."""
    return _Reading().file(path)
