"""Finds circles of dependencies, in linear time and without recursion."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

from backlog.items import Item

# What each id waits for. An id that is not a key waits for nothing.
Graph = Mapping[str, Sequence[str]]

_LONGEST_SPELLED = 40


def graph_of(items: Iterable[Item]) -> Graph:
    return {item.id: item.depends_on for item in items if item.depends_on}


def find_cycles(graph: Graph) -> Iterator[list[str]]:
    """Cycles that share no id, each as `[a, b, a]`. There is one if the graph has any."""
    path: list[str] = []
    depth_of: dict[str, int] = {}
    unexplored: list[Iterator[str]] = [iter(graph)]
    visited: set[str] = set()
    reported_depth = 0
    while unexplored:
        node = next(unexplored[-1], None)
        if node is None:
            unexplored.pop()
            if path:
                del depth_of[path.pop()]
            reported_depth = min(reported_depth, len(path))
        elif node not in visited:
            visited.add(node)
            depth_of[node] = len(path)
            path.append(node)
            unexplored.append(iter(graph.get(node, ())))
        elif depth_of.get(node, -1) >= reported_depth:
            yield [*path[depth_of[node] :], node]
            reported_depth = len(path)


def cycle_through(graph: Graph, start: str) -> list[str] | None:
    """The shortest cycle that `start` is part of."""
    reached_from: dict[str, str] = {}
    queue = deque([start])
    while queue and start not in reached_from:
        node = queue.popleft()
        for dependency in graph.get(node, ()):
            if dependency not in reached_from:
                reached_from[dependency] = node
                queue.append(dependency)
    if start not in reached_from:
        return None
    backwards = [start, reached_from[start]]
    while backwards[-1] != start:
        backwards.append(reached_from[backwards[-1]])
    return backwards[::-1]


def spell(cycle: Sequence[str]) -> str:
    if len(cycle) > _LONGEST_SPELLED:
        hidden = f"({len(cycle) - _LONGEST_SPELLED + 1:,} more)"
        cycle = [*cycle[: _LONGEST_SPELLED - 3], hidden, *cycle[-2:]]
    return " -> ".join(cycle)
