"""Reads a formula into a tree, which can be evaluated or typeset. No text is ever run as code."""

import math
import operator
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import numpy as np

from koopcore._errors import SettingsError

Tree = float | str | tuple[Any, ...]
"""A number, a name, or an operator or function followed by its arguments."""

# fmt: off
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos,
    "atan": np.arctan, "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "exp": np.exp,
    "log": np.log, "ln": np.log, "sqrt": np.sqrt, "abs": np.abs, "sign": np.sign,
    "min": np.minimum, "max": np.maximum,
}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "^": operator.pow, "neg": operator.neg,
}
# fmt: on
CONSTANTS = {"pi": math.pi, "e": math.e}
NAME = r"[A-Za-z][A-Za-z0-9_]*"
_DEEPEST, _MOST_WORDS = 30, 200
_LETTERS = {
    unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda"): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_LETTERS |= {name.title(): own.upper() for name, own in _LETTERS.items() if own in "γδθλξπσφψω"}
_SPELT = {letter: name for name, letter in _LETTERS.items()}
_SIGNS = str.maketrans("−–—·⋅×∗÷′’`\u0307[]{}", "---****/''''()()")
_LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_TOKEN = re.compile(rf"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|{NAME}'*|\S", re.ASCII)


def plain(text: str) -> str:
    """One spelling for each thing: ASCII signs, Greek letters by name, and derivatives primed."""
    text = re.sub("⁻?[⁰¹²³⁴-⁹]+", lambda raised: f"^({raised[0].translate(_LOWERED)})", text)
    text = unicodedata.normalize("NFKD", text).translate(_SIGNS).replace("**", "^")
    text = re.sub('[\u0308"]', "''", text).replace("√", " sqrt")
    text = re.sub(r"\|([^|]+)\|", r" abs(\1)", text)
    text = re.sub(
        rf"([{''.join(_SPELT)}])((?:_[A-Za-z0-9]+|\d*)'*)",
        lambda greek: f" {_SPELT[greek[1]]}{greek[2]} ",
        text,
    )
    text, two = " ".join(text.split()), r"\^\(?2\)?"
    text = re.sub(rf"\bd{two} ?({NAME}) ?/ ?dt\^(?:2|\(2\))", r"\1''", text)
    return re.sub(rf"\bd ?({NAME}) ?/ ?dt\b", r"\1'", text)


def symbol(name: str) -> str:
    """As a person writes it: "mu" is "μ"."""
    return re.sub("^[A-Za-z]+", lambda word: _LETTERS.get(word[0], word[0]), name)


def parse(text: str, known: Collection[str], variables: Collection[str] = ()) -> Tree:
    """`text` is `plain`. Factors may stand side by side, where that can mean only one thing."""
    words = [part for word in _TOKEN.findall(text) for part in _factors(word, known)]
    if len(words) > _MOST_WORDS:
        raise SettingsError(
            f"The formula has {len(words)} symbols; the limit is {_MOST_WORDS}. Name a part of it "
            "on a line of its own."
        )
    return _Parser(words, variables).whole()


def names(tree: Tree) -> set[str]:
    if isinstance(tree, tuple):
        return set().union(*map(names, tree[1:]))
    return {tree} if isinstance(tree, str) else set()


def size(tree: Tree) -> int:
    return 1 + sum(map(size, tree[1:])) if isinstance(tree, tuple) else 0


def evaluator(tree: Tree) -> Callable[[Mapping[str, Any]], Any]:
    """A function of the names' values, which are NumPy's numbers or arrays."""
    if isinstance(tree, str):
        return operator.itemgetter(tree)
    if not isinstance(tree, tuple):
        number = np.float64(tree)
        return lambda _: number
    act, (first, *rest) = (_OPERATORS | FUNCTIONS)[tree[0]], map(evaluator, tree[1:])
    if not rest:
        return lambda values: act(first(values))
    [second] = rest
    return lambda values: act(first(values), second(values))


def linear(tree: Tree, name: str) -> tuple[Tree, Tree]:
    """The a and b for which the tree is a + b × name."""
    if name not in names(tree):
        return tree, 0.0
    if not isinstance(tree, tuple):
        return 0.0, 1.0
    sign, *parts = tree
    if sign in ("+", "-", "neg"):
        rests, slopes = zip(*(linear(part, name) for part in parts), strict=True)
        return joined(sign, *rests), joined(sign, *slopes)
    if sign == "*" and name not in names(parts[0]):
        rest, slope = linear(parts[1], name)
        return joined(sign, parts[0], rest), joined(sign, parts[0], slope)
    if sign in ("*", "/") and name not in names(parts[1]):
        rest, slope = linear(parts[0], name)
        return joined(sign, rest, parts[1]), joined(sign, slope, parts[1])
    raise SettingsError(f"{symbol(name)} may be added, and multiplied by a factor, but no more.")


def joined(sign: str, first: Tree, second: Tree = 0.0) -> Tree:
    """Without the zeros and ones that change nothing."""
    if sign == "neg":
        return 0.0 if first == 0 else (sign, first)
    if sign in "+-":
        if first == 0:
            return second if sign == "+" else joined("neg", second)
        return first if second == 0 else (sign, first, second)
    if first == 0 or second == 1:
        return first
    return second if sign == "*" and (first == 1 or second == 0) else (sign, first, second)


def latex(tree: Tree, within: int = 0) -> str:
    """`within` is how tightly the surrounding operator binds."""
    if isinstance(tree, str):
        stem, index, primes = re.findall("([A-Za-z]+)_?([^']*)('*)", tree)[0]
        stem = rf"\{stem} " if stem in _LETTERS else rf"\mathrm{{{stem}}}" if stem[1:] else stem
        stem = rf"\{'d' * len(primes)}ot{{{stem}}}" if primes else stem
        return stem + (f"_{{{index.replace('_', ',')}}}" if index else "")
    if not isinstance(tree, tuple):
        return re.sub(r"e\+?(-?)0*(\d+)", r"\\mathrm{e}{\1\2}", f"{tree:.10g}")
    sign, first, second = tree[0], tree[1], tree[-1]
    if sign in FUNCTIONS:
        return rf"\operatorname{{{sign}}}({', '.join(map(latex, tree[1:]))})"
    if sign == "/":
        own, text = 3, rf"\frac{{{latex(first)}}}{{{latex(second)}}}"
    elif sign == "^":
        own, text = 3, f"{{{latex(first, 4)}}}^{{{latex(second)}}}"
    elif sign == "*":
        right = latex(second, 2)
        between = r" \cdot " if re.match(r"\{*(\d|\\frac)", right) else r"\,"
        own, text = 2, latex(first, 2) + between + right
    else:
        left = "-" if sign == "neg" else f"{latex(first)} {sign} "
        own, text = 1, left + latex(second, 2)
    return f"({text})" if own < within else text


def _factors(word: str, known: Collection[str]) -> list[str]:
    """The known names of which a word such as "xy" is made."""
    if word in known or word in FUNCTIONS or not re.match(NAME, word):
        return [word]

    @cache
    def readings(rest: str) -> list[list[str]]:
        heads = [own for own in (*known, *FUNCTIONS) if rest.startswith(own)]
        found = [[own, *tail] for own in heads for tail in readings(rest[len(own) :])]
        return found[:2] if rest else [[]]

    # A word that holds a constant, such as "beta", is more likely a name that was never given.
    found = readings(word) if len(word) <= 12 and word not in _LETTERS else []
    if len(found) == 1 and not {"e", "pi"} & set(found[0]):
        return found[0]
    if len(found) > 1:
        both = " or ".join("*".join(own) for own in found)
        raise SettingsError(f"{word} could be {both}. Write * between the factors.")
    if word.endswith("'"):
        raise SettingsError(f"{symbol(word)} cannot stand here. Write out what it equals.")
    raise SettingsError(
        f"{symbol(word)[:20]} has no value. Add a line such as {symbol(word)[:20]} = 1, or "
        f"if it is a function, choose from {', '.join(FUNCTIONS)}."
    )


class _Parser:
    def __init__(self, words: list[str], variables: Collection[str]) -> None:
        self._words, self._variables, self._depth = ["", *reversed(words)], variables, 0

    def whole(self) -> Tree:
        tree = self._sum()
        self._expect("")
        return tree

    def _take(self, *wanted: str) -> str:
        return self._words.pop() if self._words[-1] in wanted else ""

    def _expect(self, wanted: str) -> None:
        if (word := self._words.pop()) != wanted:
            raise SettingsError(
                f"“{word}” is out of place." if word else f"A “{wanted}” is missing."
            )

    def _sum(self) -> Tree:
        tree = self._product()
        while sign := self._take("+", "-"):
            tree = sign, tree, self._product()
        return tree

    def _product(self) -> Tree:
        negative = self._take("-")
        tree, sign = self._power(), ""
        while True:
            if own := self._take("*", "/"):
                sign = own
            elif not re.match("[A-Za-z(]", self._words[-1]):
                return ("neg", tree) if negative else tree
            elif sign == "/":
                raise SettingsError("a/b c could be (a/b) c or a/(b c). Add brackets, or a *.")
            elif isinstance(tree, tuple) and ("^", "e") in (tree[:2], _head(tree[-1])):
                raise SettingsError("e^a b could be exp(a) b or exp(a b). Write one of those.")
            tree = own or "*", tree, self._power()

    def _power(self) -> Tree:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise SettingsError(f"The formula is nested more than {_DEEPEST} deep.")
        if sign := self._take("+", "-"):
            tree = ("neg", self._power()) if sign == "-" else self._power()
        else:
            tree = self._atom()
            if self._take("^"):
                if tree == "e" and self._words[-1] == "(":
                    tree = "exp", self._power()
                else:
                    tree = "^", tree, self._power()
        self._depth -= 1
        return tree

    def _atom(self) -> Tree:
        word = self._words.pop()
        if word == "(":
            tree = self._sum()
            self._expect(")")
            return tree
        if word in FUNCTIONS:
            if not self._take("("):
                raise SettingsError(f"{word} needs brackets, as in {word}(x).")
            parts = [self._sum()]
            if word in ("min", "max"):
                self._expect(",")
                parts.append(self._sum())
            self._expect(")")
            return word, *parts
        if re.match(NAME, word):
            if word in self._variables and self._words[-2:] == ["t", "("]:
                if self._words[-3] != ")":
                    raise SettingsError(f"{symbol(word)}(t …) is a delay, which cannot be solved.")
                del self._words[-3:]
            return word
        if re.match(r"\.?[0-9]", word):
            return float(word)
        raise SettingsError(f"“{word}” is out of place." if word else "The formula ends too soon.")


def _head(tree: Tree) -> object:
    return tree[:2] if isinstance(tree, tuple) else None
