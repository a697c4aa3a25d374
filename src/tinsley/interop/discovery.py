"""Which code wrote the files at a path, and which of them belong together."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from tinsley.errors import InputError, choose
from tinsley.interop import cobaya_chains, cosmomc, cosmosis, montepython, nested, plain
from tinsley.interop.chain import Chain
from tinsley.interop.cosmomc import beside
from tinsley.interop.rows import first_line

READERS: dict[str, Callable[[Path, Sequence[Path], float | None], Chain]] = {
    "getdist": cosmomc.read,
    "cobaya": cobaya_chains.read,
    "montepython": montepython.read,
    "cosmosis": cosmosis.read,
    "polychord": partial(nested.read, "PolyChord"),
    "multinest": partial(nested.read, "MultiNest"),
}
CODES = (*READERS, "plain")

_NUMBERED = r"(?:[._](\d+))?\.txt(?:\.gz)?"
_DESCRIBING = (".paramnames", ".ranges", ".properties.ini", ".updated.yaml", ".input.yaml")
_NESTED = tuple(ending for endings in nested.ENDINGS.values() for ending in endings)


def _root(path: Path) -> Path:
    """The root that a file's name starts with."""
    for ending in sorted((*_DESCRIBING, *_NESTED), key=len, reverse=True):
        if path.name.endswith(ending) and path.name != ending:
            return path.with_name(path.name.removesuffix(ending))
    stem = re.sub(r"\.txt(\.gz)?$", "", path.name) or path.name
    if any(path.with_name(stem + ending).exists() for ending in (*_DESCRIBING, *_NESTED)):
        return path.with_name(stem)
    return path.with_name(re.sub(r"[._]\d+$", "", stem) or stem)


def _members(root: Path) -> list[Path]:
    """Its chains, in the order of their numbers, which may have gaps."""
    pattern = re.compile(re.escape(root.name) + _NUMBERED)
    files = sorted(root.parent.iterdir()) if root.parent.is_dir() else []
    found = [(int(m[1] or -1), path) for path in files if (m := pattern.fullmatch(path.name))]
    # root_2018.txt may be a run of its own, and root.txt.gz a copy of root.txt.
    found = [
        (k, p)
        for k, p in found
        if _root(p) == root and not (p.suffix == ".gz" and p.with_suffix("").exists())
    ]
    return [path for _, path in sorted(found)]


def _code(root: Path, files: Sequence[Path]) -> str | None:
    for code, endings in nested.ENDINGS.items():
        if any(beside(root, ending).is_file() for ending in endings):
            return code.lower()
    header = first_line(files[0]) if files else ""
    if header.startswith("#") and "--" in header:
        return "cosmosis"
    if header.lstrip("# ").split()[:2] == ["weight", "minuslogpost"]:
        return "cobaya"
    if files and files[0].with_name("log.param").is_file():
        return "montepython"
    return "getdist" if beside(root, ".paramnames").is_file() else None


def _in_folder(folder: Path) -> tuple[Path, list[Path]]:
    if (folder / "log.param").is_file():
        return folder.absolute(), sorted(folder.glob("*__*.txt"))
    names = [p for p in folder.iterdir() if p.name.endswith((".txt", ".txt.gz", *_NESTED))]
    roots = sorted(root for root in set(map(_root, names)) if _code(root, _members(root)))
    if len(roots) != 1:
        listed = ", ".join(root.name for root in roots[:20])
        raise InputError(
            f"{folder} holds several runs ({listed}); name one, as in {roots[0]}."
            if roots
            else f"{folder} is not a Tinsley run, and holds no chains that can be recognised."
        )
    return roots[0], _members(roots[0])


def read_chain(
    path: Path, code: str | None, burn_in: float | None, names: Sequence[str] | None
) -> Chain:
    """`path` is a run's root, its folder or one of its files; a file of samples is read alone."""
    code = code and choose(code, CODES, "code")
    if path.is_dir():
        root, files = _in_folder(path)
    elif path.name == "log.param":
        root, files = _in_folder(path.parent)
    elif path.is_file():
        root = _root(path)
        alone = not path.name.endswith((*_DESCRIBING, *_NESTED))
        files = [path] if alone else _members(root)
    else:
        root, files = path, _members(path) or _members(beside(path, "_"))
    found = code or _code(root, files)
    if not files and found not in ("polychord", "multinest"):
        raise InputError(
            f"{path} does not exist, and no chains' names start with it."
            if not path.exists()
            else f"{path} has no chains beside it."
        )
    if found in READERS and names is None:
        chain = READERS[found](root, files, burn_in)
        others = len(_members(root)) - len(files)
        chain.notes += [f"{others} more chain(s) of this run were not read; {root} names all."] * (
            others > 0
        )
        return chain
    if len(files) > 1:
        raise InputError(
            f"{root} has no .paramnames to say what its columns are. If they are GetDist's, "
            "say so with --code getdist (in Python, code='getdist')."
        )
    return plain.from_file(files[0], names, burn_in)
