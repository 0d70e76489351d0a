"""A fitted tree's nodes in plain words, with the user's names and units."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from causalgp.inputs.columns import Column
from causalgp.schema import saved
from causalgp.terms import show_date


@saved("PolicyTree.Node")
class Node(NamedTuple):
    """As in the core: the answer is yes up to `threshold` or for `levels`, and `gaps` for a gap."""

    action: int
    rows: int
    column: int
    threshold: float
    levels: Sequence[int]
    gaps: bool
    yes: int  # −1 in a leaf.
    no: int


@saved("PolicyTree.Variable")
@dataclass(frozen=True)
class Variable:
    """What the wording needs to know of a covariate."""

    column: Column
    has_gaps: bool
    pair: tuple[float, ...] = ()  # The values of a number that has only two.
    rare_levels: tuple[int, ...] = ()  # They are kept together, and never named.

    def show(self, value: float) -> str:
        if self.column.kind == "date":
            return show_date(value)
        return repr(value).removesuffix(".0") + " days" * (self.column.kind == "duration")

    def name_levels(self, codes: frozenset[int]) -> list[str]:
        names = [self.column.levels[code] for code in sorted(codes.difference(self.rare_levels))]
        return names + ["a rare level"] * (len(names) < len(codes))


@dataclass(frozen=True)
class Condition:
    """The values of one covariate that reach a node."""

    variable: Variable
    levels: frozenset[int]
    low: float = -math.inf  # Excluded.
    high: float = math.inf
    gaps: bool = True

    @classmethod
    def anything(cls, variable: Variable) -> Self:
        return cls(variable, frozenset(range(len(variable.column.levels))))

    def answering(self, node: Node, yes: bool) -> Self:
        narrowed = replace(self, gaps=self.gaps and node.gaps == yes)
        if self.variable.column.levels:
            levels = self.levels.intersection(node.levels) if yes else self.levels.difference(node.levels)
            return replace(narrowed, levels=levels)
        if yes:
            return replace(narrowed, high=min(self.high, node.threshold))
        return replace(narrowed, low=max(self.low, node.threshold))

    def __str__(self) -> str:
        name, gaps = self.variable.column.name, self.gaps and self.variable.has_gaps
        count = len(self.variable.column.levels)
        if self.low >= self.high or (count and not self.levels):
            return f"{name} is missing"
        if len(self.levels) == count and (self.low, self.high) == (-math.inf, math.inf):
            return f"{name} is recorded"
        return self._of_levels(name, gaps) if count else self._of_numbers(name) + " or missing" * gaps

    def _of_levels(self, name: str, gaps: bool) -> str:
        inside = self.variable.name_levels(self.levels) + ["missing"] * gaps
        outside = self.variable.name_levels(Condition.anything(self.variable).levels - self.levels)
        outside += ["missing"] * (self.variable.has_gaps and not gaps)
        names, verb = (outside, "is not") if len(inside) > 2 * len(outside) else (inside, "is")
        return f"{name} {verb} {', '.join(names[:-1])}{' or ' * (len(names) > 1)}{names[-1]}"

    def _of_numbers(self, name: str) -> str:
        show = self.variable.show
        if self.variable.pair:
            return f"{name} = {show(self.variable.pair[self.high == math.inf])}"
        if self.high == math.inf:
            return f"{name} > {show(self.low)}"
        at_most = f"{name} ≤ {show(self.high)}"
        return at_most if self.low == -math.inf else f"{show(self.low)} < {at_most}"


def leaf_rules(nodes: Sequence[Node], variables: Sequence[Variable]) -> Iterator[tuple[Node, str]]:
    """Each leaf, in the nodes' order, with the conditions that lead to it: one for each covariate."""

    def descend(node: Node, path: dict[int, Condition]) -> Iterator[tuple[Node, str]]:
        if node.yes < 0:
            phrases = [str(condition) for condition in path.values()]
            grouped = (f"({text})" if " or " in text and len(phrases) > 1 else text for text in phrases)
            yield node, " and ".join(grouped) or "everyone"
            return
        before = path.get(node.column, Condition.anything(variables[node.column]))
        for child, answer in ((node.yes, True), (node.no, False)):
            yield from descend(nodes[child], path | {node.column: before.answering(node, answer)})

    return descend(nodes[0], {})


def question_of(node: Node, variables: Sequence[Variable]) -> str:
    return f"{Condition.anything(variables[node.column]).answering(node, True)}?"
