"""The runs that `koopscope record language` saved, and how much each model's runs vary."""

import math
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from koopcore import DataError, ReadError, System, unique_names
from koopcore.typing import Floats

_COMMAND = "koopscope record language --models NAME,NAME --out DIR"


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    family: str
    parameters: int
    width: int
    prompts: list[str]
    states: NDArray[Any]
    """(prompts, seeds, tokens, channels)"""
    layer: int | None = None
    """If it was recorded as one of several."""
    earlier: tuple["Model", ...] = ()
    """The same model at other layers, in order."""

    @property
    def size(self) -> str:
        for unit, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
            if self.parameters >= unit:
                return (
                    f"{self.parameters / unit:.{0 if self.parameters >= 10 * unit else 1}f}{letter}"
                )
        return str(self.parameters)

    def systems(self, numbers: Sequence[int]) -> list[System]:
        """Prompt by prompt, with the prompts' `numbers` as subjects."""
        return [
            System(
                [run],
                None,
                f"{self.name} prompt {number} seed {seed}",
                self.name,
                f"prompt {number}",
            )
            for number, runs in zip(numbers, self.states, strict=True)
            for seed, run in enumerate(runs, 1)
        ]


def read(
    folder: Path, prompts: int, seeds: int, rng: np.random.Generator
) -> tuple[list[Model], list[int]]:
    """The models by family and size, cut to a draw of their common prompts; and its numbers.

    A model stands at its deepest layer. Its other layers keep the first prompts that they have.
    """
    layers: dict[str, list[Model]] = {}
    for file in sorted([*folder.glob("*.npz"), *folder.glob("layer */*.npz")]):
        layers.setdefault(file.name, []).append(_read(file))
    models = []
    for own in layers.values():
        *earlier, deepest = sorted(own, key=lambda m: math.inf if m.layer is None else m.layer)
        cut = (
            replace(m, prompts=m.prompts[:prompts], states=m.states[:prompts, :seeds])
            for m in earlier
            if len(m.prompts) >= 3
        )
        models.append(replace(deepest, earlier=tuple(cut)))
    models.sort(key=lambda model: (model.family, model.parameters))
    if len({model.parameters for model in models}) < 2:
        raise DataError(
            f"{folder}: The study needs a folder with models of two sizes. Record them: {_COMMAND}"
        )
    shared = [p for p in models[0].prompts if all(p in model.prompts for model in models)]
    if len(shared) < 3:
        raise DataError(
            f"{folder}: The models have {len(shared)} prompts in common, and the study needs 3. "
            f"Record all with the same prompts: {_COMMAND}"
        )
    drawn = [shared[i] for i in sorted(rng.permutation(len(shared))[:prompts])]
    seeds = min(seeds, *(model.states.shape[1] for model in models))
    kept = []
    for model, name in zip(models, unique_names([model.name for model in models]), strict=True):
        states = model.states[[model.prompts.index(prompt) for prompt in drawn], :seeds]
        kept.append(replace(model, name=name, prompts=drawn, states=states.astype(np.float32)))
    return kept, [models[0].prompts.index(prompt) + 1 for prompt in drawn]


def _read(file: Path) -> Model:
    try:
        with np.load(file, allow_pickle=False) as saved:
            prompts, states = saved["prompts"].tolist(), saved["X"]
            return Model(
                str(saved["group"]),
                str(saved["family"]),
                int(saved["parameters"]),
                int(saved["width"]),
                prompts,
                states.reshape(len(prompts), -1, *states.shape[1:]),
                int(saved["layer"][0]) if "layer" in saved else None,
            )
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise ReadError(
            f"{file}: It is not a language recording. Give a folder that holds only what this "
            f"writes: {_COMMAND}"
        ) from None


def families(models: Sequence[Model]) -> dict[str, list[int]]:
    """The positions of the models in each family that has two sizes; without one, of all."""
    found = {}
    for family in dict.fromkeys(model.family for model in models):
        rows = [row for row, model in enumerate(models) if model.family == family]
        if len({models[row].parameters for row in rows}) > 1:
            found[f"{models[rows[0]].name} to {models[rows[-1]].name}"] = rows
    return found or {"the smallest model to the largest": list(range(len(models)))}


@dataclass(frozen=True)
class Estimate:
    """A mean over prompts, with half its 95% interval and its two-sided p-value against 0."""

    value: float
    margin: float
    p_value: float


def by_prompt(distances: Floats, prompts: int) -> Floats:
    """One model's mean distance between the runs of each pair of prompts."""
    seeds = len(distances) // prompts
    return np.asarray(distances.reshape(prompts, seeds, prompts, seeds).mean(axis=(1, 3)))


def across_prompts(pairs: Floats) -> Estimate:
    """The mean of a symmetric (prompts, prompts) table off its diagonal.

    Runs share prompts and pairs share runs, so the error comes from a jackknife that leaves out
    one whole prompt at a time.
    """
    from scipy import stats  # slow to import

    count = len(pairs)
    rows = pairs.sum(axis=1) - pairs.diagonal()
    value = rows.sum() / (count * (count - 1))
    without = (rows.sum() - 2 * rows) / ((count - 1) * (count - 2))
    error = np.sqrt((count - 1) * without.var())
    p_value = 2 * stats.t.sf(abs(value) / error, count - 1) if error else float(value == 0)
    return Estimate(float(value), float(error * stats.t.ppf(0.975, count - 1)), float(p_value))


def trend(pairs: Floats, parameters: Sequence[int]) -> Estimate:
    """The least-squares change for each doubling of size, from (models, prompts, prompts).

    Every model saw the same prompts, so a prompt is left out of all of them together.
    """
    sizes = np.log2(parameters) - np.log2(parameters).mean()
    return across_prompts(np.tensordot(sizes / (sizes @ sizes), pairs, 1))


def effective_width(model: Model) -> float:
    """The median participation ratio of a run: how many directions share its variance."""
    runs = model.states.reshape(-1, *model.states.shape[2:]).astype(np.float64)
    runs -= runs.mean(axis=1, keepdims=True)
    grams = runs @ runs.swapaxes(1, 2)
    return float(np.median(np.trace(grams, axis1=1, axis2=2) ** 2 / (grams**2).sum(axis=(1, 2))))
