"""A tree as a diagram, read from left to right."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from causalgp.policy.rules import Node, Variable, question_of

if TYPE_CHECKING:
    import matplotlib.axes

# An alias is lazy, so `inspect.signature` can read an annotation that uses it without importing matplotlib.
type Axes = matplotlib.axes.Axes

_WHITE = (1.0, 1.0, 1.0, 1.0)
_LINE_CHARACTERS = 22
_INCHES_PER_LEVEL, _INCHES_PER_LEAF = 2.1, 0.75


def draw_tree(
    nodes: Sequence[Node], variables: Sequence[Variable], actions: Sequence[str], ax: Axes | None
) -> Axes:
    from matplotlib import colormaps

    places = _places(nodes)
    levels, leaves = (max(place[axis] for place in places.values()) + 1 for axis in (0, 1))
    if ax is None:
        from matplotlib import pyplot  # Only here: a caller with its own axes starts no window system.

        size = (_INCHES_PER_LEVEL * levels, _INCHES_PER_LEAF * leaves)
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    text: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False}
    for position, node in enumerate(nodes):
        x, y = places[position]
        if node.yes < 0:
            label = f"{_wrapped(actions[node.action], 2)}\n{node.rows:,} rows"
            colour = colormaps["Set3"](node.action % colormaps["Set3"].N)
        else:
            label, colour = _wrapped(question_of(node, variables), 4), _WHITE
            for child, answer in ((node.yes, "yes"), (node.no, "no")):
                end_x, end_y = places[child]
                ax.plot([x, x, end_x], [y, end_y, end_y], color="grey", linewidth=1)
                ax.annotate(answer, (x, end_y), (-12, 0), textcoords="offset points", fontsize=8, **text)
        ax.text(
            x, y, label, fontsize=9, bbox={"boxstyle": "round,pad=0.4", "fc": colour, "ec": "grey"}, **text
        )
    ax.set(xlim=(-0.5, levels - 0.5), ylim=(leaves - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def _places(nodes: Sequence[Node]) -> dict[int, tuple[float, float]]:
    """Each node's depth and line. Leaves have a line each, and a question lies between its answers."""
    places: dict[int, tuple[float, float]] = {}
    lines = iter(range(len(nodes)))

    def place(position: int, depth: int) -> float:
        node = nodes[position]
        line = next(lines) if node.yes < 0 else (place(node.yes, depth + 1) + place(node.no, depth + 1)) / 2
        places[position] = (depth, line)
        return line

    place(0, 0)
    return places


def _wrapped(text: str, lines: int) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.fill(printable, _LINE_CHARACTERS, max_lines=lines, placeholder="…")
