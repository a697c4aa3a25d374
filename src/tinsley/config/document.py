"""A YAML file as a tree of entries that know their line, for messages that point to it.

The tree is never turned into Python objects by the YAML library, so no tag can run code, and a
number is read the same way whether or not it is quoted.
"""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.reader import Reader

from tinsley.errors import InputError, choose
from tinsley.model.expressions import Expression

MAX_BYTES = 500_000
MAX_DEPTH = 20
MAX_ENTRIES = 200_000  # with every alias expanded
STANDARD_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "value", "merge")


class LocatedError(InputError):
    """An error whose message already starts with a file and a line."""


@dataclass(frozen=True)
class Entry:
    """One value of the file."""

    node: Any
    path: Path

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.node.start_mark.line + 1}"

    def error(self, message: str) -> LocatedError:
        """An error at this entry."""
        return LocatedError(f"{self.place}: {message}")

    @contextmanager
    def blamed(self, prefix: str = "") -> Iterator[None]:
        """Place at this entry any error of input that has no place yet."""
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            raise self.error(f"{prefix}{error}") from error.__cause__

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, SequenceNode)

    @property
    def is_empty(self) -> bool:
        return isinstance(self.node, ScalarNode) and self.node.tag == f"{STANDARD_TAG}null"

    def text(self, what: str) -> str:
        if not isinstance(self.node, ScalarNode) or self.is_empty or not self.node.value.strip():
            raise self.error(f"{what} must be a single value, not {self._kind}.")
        return str(self.node.value).strip()

    def formula(self, what: str) -> float | str:
        """A plain number, or else the text of an expression."""
        text = self.text(what)
        try:
            return float(text.lower().replace(".inf", "inf").replace(".nan", "nan"))
        except ValueError:
            return text

    def number(self, what: str) -> float:
        """A number, or arithmetic on numbers, such as 2*pi."""
        value = self.formula(what)
        if isinstance(value, str):
            with self.blamed(f"{what} must be a number; "):
                expression = Expression(value)
            value = math.nan if expression.needs else float(expression({})[0])
        if math.isnan(value):
            raise self.error(f"{what} must be a number, not '{self.text(what):.60}'.")
        return value

    def boolean(self, what: str) -> bool:
        text = self.text(what).lower()
        if text not in ("true", "false", "yes", "no"):
            raise self.error(f"{what} must be true or false, not '{text:.60}'.")
        return text in ("true", "yes")

    def plain(self) -> Any:
        """As Python's own values, for settings that are passed on."""
        if self.is_mapping:
            seen: dict[str, Entry] = {}
            for key, _ in self.node.value:
                claim(seen, Entry(key, self.path).text("a key"), Entry(key, self.path))
            return {key.text("a key"): value.plain() for key, value in self.pairs("this")}
        if self.is_list or self.is_empty:
            return [item.plain() for item in self.items()] if self.is_list else None
        if (text := str(self.node.value).strip()).lower() in ("true", "false"):
            return self.boolean("this")
        if re.fullmatch(r"[+-]?[0-9]{1,18}", text):
            return int(text)
        return text and self.formula("this")

    def items(self) -> list["Entry"]:
        """The items of a list; a lone value is a list of one."""
        nodes = self.node.value if self.is_list else [] if self.is_empty else [self.node]
        return [Entry(node, self.path) for node in nodes]

    def pairs(self, what: str) -> list[tuple["Entry", "Entry"]]:
        """The keys and values of a mapping."""
        if self.is_empty:
            return []
        if not self.is_mapping:
            raise self.error(f"{what} must be lines of 'name: value', not {self._kind}.")
        return [(Entry(key, self.path), Entry(value, self.path)) for key, value in self.node.value]

    def fields(
        self, what: str, allowed: Collection[str], homes: dict[str, str] | None = None
    ) -> dict[str, "Entry"]:
        """A mapping with known keys, in any letter case. `homes` says where other keys belong."""
        found: dict[str, Entry] = {}
        seen: dict[str, Entry] = {}
        for key, value in self.pairs(what):
            text = key.text("a key")
            if text.lower() not in map(str.lower, allowed) and text.lower() in (homes or {}):
                raise key.error(
                    f"'{text}' is misplaced in {what}: it belongs {(homes or {})[text.lower()]}."
                )
            with key.blamed(f"in {what}, "):
                name = choose(text, allowed, "key")
            claim(seen, name, key)
            found[name] = value
        return found

    @property
    def _kind(self) -> str:
        if self.is_mapping or self.is_list:
            return "a mapping" if self.is_mapping else "a list"
        return f"'{self.node.value:.60}'" if self.node.value.strip() else "empty"


def claim(seen: dict[str, Entry], name: str, key: Entry) -> None:
    """Note a key, and refuse its second use."""
    if name in seen:
        first = seen[name].node.start_mark.line + 1
        raise key.error(f"duplicate key '{name}'; it is first given on line {first}.")
    seen[name] = key


def read_document(path: Path, tags: Collection[str] = ()) -> tuple[Entry, str]:
    """The root of a file, and its text. It may have these `tags`."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    return parse_document(content, path, tags)


def parse_document(content: bytes, path: Path, tags: Collection[str] = ()) -> tuple[Entry, str]:
    """The same, for the content of the file at `path`."""
    if len(content) > MAX_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {MAX_BYTES:,} bytes for an input file."
        )
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        text = content.decode(str(Reader(content).encoding)).removeprefix("\ufeff")
        # Text copied from a web page often has no-break spaces, which YAML takes for letters.
        node = yaml.compose(text.replace("\xa0", " "))
    except YAMLError as error:
        raise _syntax_error(path, error) from None
    if node is None:
        raise InputError(f"{path} is empty.")
    _check_tree(Entry(node, path), tags)
    return Entry(node, path), text


def _syntax_error(path: Path, error: YAMLError) -> InputError:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return InputError(f"{path} is not plain text in UTF-8: {str(error).splitlines()[0]}.")
    problem = str(getattr(error, "problem", ""))
    if "depth" in problem:
        problem = f"it is nested deeper than the limit of {MAX_DEPTH}"
    elif "'\\t'" in problem:
        problem = "it has a tab; use spaces"
    elif (start := getattr(error, "context_mark", None)) and start.line != mark.line:
        problem += f" ({getattr(error, 'context', '')} that starts on line {start.line + 1})"
    return InputError(f"{path}, line {mark.line + 1}: this is not valid YAML: {problem}.")


def _check_tree(root: Entry, tags: Collection[str]) -> None:
    pending, count = [root.node], 0
    while pending:
        node = pending.pop()
        if str(node.tag).removeprefix(STANDARD_TAG) not in (*_PLAIN_TAGS, *tags):
            raise Entry(node, root.path).error(f"the tag '{node.tag}' is not allowed.")
        if isinstance(node, ScalarNode):
            continue
        parts = (
            [n for pair in node.value for n in pair]
            if isinstance(node, MappingNode)
            else node.value
        )
        pending += parts
        count += len(parts)
        if count > MAX_ENTRIES:
            raise InputError(
                f"{root.path} expands to more than the limit of {MAX_ENTRIES:,} entries."
            )
