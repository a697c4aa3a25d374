"""Fast and slow parameters, and the results that a change of the fast ones can reuse."""

from dataclasses import dataclass

from tinsley.model.components import Component, Node
from tinsley.model.graph import Graph
from tinsley.model.keys import Need, width_of

_WORTHWHILE = 4.0  # how much faster a block must be than the one before it


@dataclass(frozen=True)
class Block:
    """Columns of x, and what it costs to change them alone. Each block holds the faster ones."""

    columns: tuple[int, ...]
    cost: float


def speed_blocks(graph: Graph, names: tuple[str, ...]) -> tuple[Block, ...]:
    """All the parameters first, and then ever smaller and faster sets of them."""

    def cost(changed: set[str]) -> float:
        return sum(step.cost_of(changed) for step in graph.steps if graph.reach[step] & changed)

    remaining = sorted(names, key=lambda name: cost({name}))
    blocks = [Block(tuple(range(len(names))), cost(set(names)))]
    while remaining:
        remaining.pop()
        cheaper = cost(set(remaining))
        if 0 < cheaper * _WORTHWHILE <= blocks[-1].cost:
            blocks.append(Block(tuple(sorted(map(names.index, remaining))), cheaper))
    return tuple(blocks)


def kept_layout(graph: Graph) -> dict[Component, dict[Need, slice]]:
    """The columns of `Evaluation.kept` that hold each output of each node."""
    layout: dict[Component, dict[Need, slice]] = {}
    start = 0
    for step in graph.steps:
        if isinstance(step, Node):
            layout[step] = {}
            for need in graph.outputs[step]:
                width = width_of(need)
                layout[step][need] = slice(start, start + width)
                start += width
    return layout
