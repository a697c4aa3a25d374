"""A sampler's state as JSON and raw numbers. Reading it builds plain records, and runs no code."""

import dataclasses
import importlib
import io
import json
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

_HOMES = (
    "tinsley.samplers.",
    "tinsley.inference.",
    "tinsley.stats.",
    "tinsley.posterior.",
    "tinsley.model.evaluation",
)


def encode(value: Any) -> bytes:
    """Of dataclasses, tuples, lists, dicts, arrays and plain values."""
    blob = io.BytesIO()

    def tree(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            start = blob.tell()
            blob.write(item.tobytes())
            kind = "array" if isinstance(item, np.ndarray) else "scalar"
            return [kind, item.dtype.str, item.shape, item.strides, start]
        if dataclasses.is_dataclass(item):
            own = {
                field.name: tree(getattr(item, field.name)) for field in dataclasses.fields(item)
            }
            return ["record", type(item).__module__, type(item).__name__, own]
        if type(item) is dict:
            return ["dict", *map(tree, item.items())]
        if type(item) in (list, tuple):
            return [type(item).__name__, *map(tree, item)]
        if item is None or isinstance(item, bool | int | float | str):
            return item
        raise TypeError(f"a state cannot hold {type(item)}")

    text, archive = json.dumps(tree(value)).encode(), io.BytesIO()
    np.savez(
        archive,
        tree=np.frombuffer(text, np.uint8),
        numbers=np.frombuffer(blob.getbuffer(), np.uint8),
    )
    return archive.getvalue()


def decode(content: bytes) -> Any:
    """The value again."""
    archive = np.load(io.BytesIO(content), allow_pickle=False)
    blob = archive["numbers"]

    def built(item: Any) -> Any:
        if not isinstance(item, list):
            return item
        kind, *parts = item
        if kind in ("array", "scalar"):
            dtype, shape, strides, start = parts
            values = (
                np.ndarray(shape, np.dtype(dtype), blob, start)
                if np.dtype(dtype).kind in "biuf"
                else None
            )
            if values is None:
                raise ValueError(f"an array of {dtype}")
            return values[()] if kind == "scalar" else _laid_out(values, strides)
        if kind == "record":
            return _record(
                parts[0], parts[1], {name: built(part) for name, part in parts[2].items()}
            )
        return {"dict": dict, "list": list, "tuple": tuple}[kind](map(built, parts))

    return built(json.loads(archive["tree"].tobytes()))


def _laid_out(values: Any, strides: list[int]) -> Any:
    """With its old strides, since sums and products round differently in another layout."""
    spans = [(length - 1) * stride for length, stride in zip(values.shape, strides, strict=True)]
    if not values.size:
        return values.copy()
    before = -sum(span for span in spans if span < 0) // values.itemsize
    room = np.empty(sum(map(abs, spans)) // values.itemsize + 2, values.dtype)
    array = as_strided(room[before:], values.shape, strides)
    array[...] = values
    return array


def _record(module: str, name: str, values: dict[str, Any]) -> Any:
    kind: Any = (
        getattr(importlib.import_module(module), name) if module.startswith(_HOMES) else None
    )
    if not (
        dataclasses.is_dataclass(kind) and isinstance(kind, type) and kind.__module__ == module
    ):
        raise ValueError(f"{module}.{name} is not part of a sampler's state")
    if values.keys() != {field.name for field in dataclasses.fields(kind)}:
        raise ValueError(f"{name} has other fields")
    record: Any = object.__new__(kind)
    vars(record).update(values)
    return record
