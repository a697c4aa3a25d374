"""`python: file.py:function`, the one way that an input file runs code."""

import hashlib
import importlib.machinery
import importlib.util
import sys
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from tinsley.errors import InputError, suggestion


class UserCode:
    """Loads the files that one input names, each once."""

    def __init__(self, folder: Path, trusted: bool) -> None:
        self._folder, self._trusted = folder, trusted
        self._modules: dict[Path, dict[str, Any]] = {}
        self.hashes: dict[str, str] = {}
        """Of each file, by its name in the input."""

    def check_trusted(self) -> None:
        if not self._trusted:
            raise InputError("a stored run never runs code unasked. Name its input with --input.")

    def function(self, reference: str) -> tuple[Callable[..., Any], str]:
        """The function, and a hash of its file and name."""
        self.check_trusted()
        file, _, name = (part.strip() for part in reference.rpartition(":"))
        if not file.lower().endswith(".py") or not name:
            raise InputError(f"python takes 'file.py:function', not '{reference}'.")
        path = (self._folder / Path(file).expanduser()).resolve()
        try:
            source = path.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}.") from None
        self.hashes[file] = hashlib.sha256(source).hexdigest()
        if path not in self._modules:
            self._modules[path] = _execute(path, source)
        members = self._modules[path]
        if not callable(members.get(name)):
            functions = [key for key, value in members.items() if callable(value)]
            raise InputError(f"{file} has no function '{name}'.{suggestion(name, functions)}")
        function = _Loaded(members[name], path, source, name)
        return function, hashlib.sha256(source + name.encode()).hexdigest()


class _Loaded:
    """A function that a worker gets by running its file's source, as this process did."""

    def __init__(self, function: Callable[..., Any], *origin: Any) -> None:
        self.__wrapped__, self._origin = function, origin
        self.__name__ = getattr(function, "__name__", type(function).__name__)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return self.__wrapped__(*arguments, **named)

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded_again, self._origin


def _loaded_again(path: Path, source: bytes, name: str) -> _Loaded:
    return _Loaded(_execute_once(path, source)[name], path, source, name)


def _execute(path: Path, source: bytes) -> dict[str, Any]:
    name = f"tinsley_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    module = sys.modules[name] = importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(name, None)
    )
    module.__file__ = str(path)
    # As when Python runs a script, the file can import those beside it.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        # From the bytes that were hashed: cached bytecode can miss an edit made within a second.
        exec(compile(source, path, "exec"), vars(module))  # noqa: S102
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f", line {lines[-1]}" if lines else ""
        raise InputError(f"loading {path}{where} raised {type(error).__name__}: {error}") from error
    return vars(module)


_execute_once = cache(_execute)
