"""Leaves the padding of a batch out of its trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from koopcore._errors import SettingsError

_Mask = NDArray[np.bool_]


def unpadded(trials: list[Any], mask: Any, lengths: Any, inputs: Mapping[str, Any]) -> list[Any]:
    """The stretches that `mask` or `lengths` keep, or else those that the module's `inputs` do."""
    shape = len(trials), max(map(len, trials))
    batch = f"the {shape[0]:,} sequences of {shape[1]:,} steps"
    if mask is not None and lengths is not None:
        raise SettingsError("Give mask or lengths, not both.")
    if lengths is not None:
        if (keep := _fitted(_up_to(lengths, shape[1]), shape)) is None:
            raise SettingsError(
                f"lengths does not fit {batch}. Give one whole number of steps for each, and "
                "check batch_first."
            )
    elif mask is not None:
        values = _array(mask)
        if not np.isin(values, (0, 1)).all() or (keep := _fitted(values == 1, shape)) is None:
            raise SettingsError(
                f"mask does not fit {batch}. Give it as (batch, time), with 1 at the steps to keep "
                "and 0 elsewhere, and check batch_first."
            )
    else:
        declared = _declared(inputs, shape)
        # A packed or nested output has lost its padding already.
        steps = list(map(len, trials))
        counts = [own.sum(axis=1).tolist() for own in declared.values() if own is not None]
        if not declared or len(set(steps)) > 1 or steps in counts:
            return trials
        fitting = [own for found in declared.values() if (own := _fitted(found, shape)) is not None]
        if not fitting or any((own != fitting[0]).any() for own in fitting):
            raise SettingsError(
                f"It is unclear from {' and '.join(declared)} which steps are padding in {batch}. "
                "Give mask for this layer, and check batch_first."
            )
        keep = fitting[0]
    edges = (np.flatnonzero(np.diff(row, prepend=False, append=False)) for row in keep)
    kept = [
        trial[start:stop]
        for trial, own in zip(trials, edges, strict=True)
        for start, stop in own.reshape(-1, 2)
        if start < len(trial)
    ]
    if not kept:
        raise SettingsError("The mask keeps no step. Give 1 at the steps to keep.")
    return kept


def _declared(inputs: Mapping[str, Any], shape: tuple[int, int]) -> dict[str, _Mask | None]:
    """The inputs that mark some steps as padding, each as a mask of the steps to keep."""
    found = {}
    for name, given in inputs.items():
        if isinstance(given, PackedSequence):
            found[name] = _up_to(pad_packed_sequence(given)[1], shape[1])
        elif name == "lengths" and given is not None:
            found[name] = _up_to(given, shape[1])
        elif name.endswith(("attention_mask", "padding_mask")):
            values = _array(given)
            # torch marks the padding, and so does a mask that is added to attention scores.
            marks_padding = name.endswith("padding_mask") or (values < 0).any()
            # One that says which step may see which is not about padding.
            if values.ndim == 2 and not (values.shape == (shape[1], shape[1]) != shape):
                found[name] = (values == 0) if marks_padding else (values != 0)
    return found if any(keep is None or not keep.all() for keep in found.values()) else {}


def _up_to(lengths: Any, steps: int) -> _Mask | None:
    counts = _array(lengths)
    if counts.ndim != 1 or not np.isin(counts, np.arange(1, steps + 1)).all():
        return None
    return np.arange(steps) < counts[:, None]


def _fitted(keep: _Mask | None, shape: tuple[int, int]) -> _Mask | None:
    options = () if keep is None else (np.atleast_2d(keep), keep.T)
    return next((own for own in options if own.shape == shape), None)


def _array(given: Any) -> NDArray[np.float64]:
    """A lone NaN for what holds no numbers."""
    try:
        return np.asarray(torch.as_tensor(given).detach().to("cpu", torch.float64))
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return np.array(np.nan)
