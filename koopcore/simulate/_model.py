"""Reads typed lines as a system of differential equations, with its parameters and its starts."""

import graphlib
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from koopcore._errors import KoopscopeError, SettingsError
from koopcore.simulate import _formula as formula
from koopcore.simulate._formula import CONSTANTS, FUNCTIONS, NAME, Tree, symbol

MOST_CHARACTERS = 2000
_MOST_VARIABLES = 12
_RESERVED = {"t", "noise", *FUNCTIONS}
_RANGE = re.compile(r"\.{2,}|\bto\b")
_LINE_END = re.compile(r"[\n;]|,(?=[^,=()\n]*(?:\(0\) *)?=)")

Span = tuple[float, float]


@dataclass
class Model:
    drifts: dict[str, Tree] = field(default_factory=dict)
    """Each variable's rate of change. An equation for x'' has the variables x and x'."""
    kicks: dict[str, Tree] = field(default_factory=dict)
    """The factor of white noise in that rate, where there is one."""
    helpers: dict[str, Tree] = field(default_factory=dict)
    """Names for other formulas, each after those that it uses."""
    parameters: dict[str, Span] = field(default_factory=dict)
    starts: dict[str, Span] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    """The equations as they were read, in LaTeX."""


def read(text: str) -> Model:
    lines = _lines(text)
    orders, defined = _declared(lines)
    variables = [name + "'" * primes for name, order in orders.items() for primes in range(order)]
    if not variables:
        raise SettingsError("There is no differential equation. Write one such as x' = -x.")
    if len(variables) > _MOST_VARIABLES:
        raise SettingsError(
            f"There are {len(variables)} variables; the limit is {_MOST_VARIABLES}."
        )
    known = {*variables, *defined, *CONSTANTS, "t", "noise"}
    model = Model(dict.fromkeys(variables, 0.0))
    model.drifts |= {own: f"{own}'" for own in variables if f"{own}'" in variables}
    constants = {name: own for name, own in CONSTANTS.items() if name not in {*orders, *defined}}
    for number, left, right in lines:
        with _on_line(number):
            if start := re.fullmatch(rf"({NAME}'*) ?\( ?0 ?\)", left):
                if start[1] not in variables:
                    raise SettingsError(f"{symbol(start[1])} is not one of the variables.")
                model.starts[start[1]] = _span(right, known, constants)
            elif rate := _rate(left):
                sides = [
                    formula.parse(s, {*known, rate}, {*variables, rate}) for s in (left, right)
                ]
                model.lines.append(" &= ".join(map(formula.latex, sides)))
                _solve(model, rate, *sides)
            elif _RANGE.search(right) or not (
                formula.names(tree := formula.parse(right, known, variables)) - {*constants}
            ):
                model.parameters[left] = _span(right, known, constants)
            elif "noise" in formula.names(tree):
                raise SettingsError("noise may stand only in a differential equation.")
            else:
                model.helpers[left] = tree
                model.lines.append(f"{formula.latex(left)} &= {formula.latex(tree)}")
    model.helpers = dict(constants) | _in_order(model.helpers)
    return model


@contextmanager
def _on_line(number: int) -> Iterator[None]:
    try:
        yield
    except KoopscopeError as error:
        raise error.about(f"Line {number}") from None


def _lines(text: str) -> list[tuple[int, str, str]]:
    """Each statement's line and two sides."""
    if not isinstance(text, str):
        raise SettingsError('Give the equations as text, such as "x\' = -x".')
    if len(text) > MOST_CHARACTERS:
        raise SettingsError(
            f"The equations have {len(text):,} characters; the limit is {MOST_CHARACTERS:,}."
        )
    found = []
    for number, line in enumerate(text.splitlines(), 1):
        for statement in filter(str.strip, _LINE_END.split(formula.plain(line.partition("#")[0]))):
            left, *right = map(str.strip, statement.split("="))
            if len(right) != 1:
                raise SettingsError(f"Line {number} needs one “=”, as in x' = -x or a = 2.")
            found.append((number, left, right[0]))
    return found


def _rate(left: str) -> str:
    """The highest derivative on an equation's left side."""
    return max(re.findall(rf"{NAME}'+", left), key=lambda own: own.count("'"), default="")


def _declared(lines: list[tuple[int, str, str]]) -> tuple[dict[str, int], set[str]]:
    """The order of each unknown's equation, and the other names that are given a meaning."""
    orders: dict[str, int] = {}
    for number, left, _ in lines:
        if re.search(r"\( ?0 ?\)$", left):
            continue
        name = (rate := _rate(left)).rstrip("'") or left
        with _on_line(number):
            if not re.fullmatch(NAME, name) or rate.count("'") > 2:
                raise SettingsError("Begin with x', x'' or dx/dt, with a name, or with x(0).")
            if name in _RESERVED:
                raise SettingsError(f"{name} has a meaning of its own. Choose another name.")
            if name in orders:
                own = symbol(name)
                raise SettingsError(f"{own} is given twice. For a start, write {own}(0) = 1.")
        orders[name] = rate.count("'")
    return {n: own for n, own in orders.items() if own}, {n for n in orders if not orders[n]}


def _solve(model: Model, rate: str, left: Tree, right: Tree) -> None:
    (a, b), (c, d) = formula.linear(left, rate), formula.linear(right, rate)
    tree = formula.joined("/", formula.joined("-", c, a), formula.joined("-", b, d))
    model.drifts[rate[:-1]], kick = formula.linear(tree, "noise")
    if kick != 0:
        model.kicks[rate[:-1]] = kick


def _span(text: str, known: set[str], constants: dict[str, float]) -> Span:
    """A number, or two with ".." between them."""
    ends = [formula.parse(part, known) for part in _RANGE.split(text, maxsplit=1)]
    if any(formula.names(end) - {*constants} for end in ends):
        raise SettingsError("A start or a range takes numbers, as in 1 or 0 .. 2.")
    with np.errstate(all="ignore"):
        given = {name: np.float64(own) for name, own in constants.items()}
        values = [float(formula.evaluator(end)(given)) for end in ends]
    if not all(math.fabs(value) <= 1e12 for value in values):
        raise SettingsError("This is not a number between −10¹² and 10¹².")
    return values[0], values[-1]


def _in_order(helpers: dict[str, Tree]) -> dict[str, Tree]:
    uses = {name: formula.names(tree) for name, tree in helpers.items()}
    try:
        order = list(graphlib.TopologicalSorter(uses).static_order())
    except graphlib.CycleError as error:
        name = symbol(error.args[1][0])
        raise SettingsError(f"{name} is defined by itself. For its rate, write {name}'.") from None
    return {name: helpers[name] for name in order if name in helpers}
