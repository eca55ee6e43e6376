"""A user's own module as a system."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, overload

import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from koopcore._errors import DataError
from koopcore._settings import unknown
from koopcore._system import UNNAMED, System
from koopcore.networks._padding import unpadded

_UNEQUAL = "Its calls give different shapes. Choose a layer that is used in one place."
_NOT_CALLED = "It was not called. Choose a layer that the module calls on these inputs."


@overload
def record(module: Any, *inputs: Any, layer: str = "", **options: Any) -> System: ...
@overload
def record(
    module: Any, *inputs: Any, layer: list[str] | tuple[str, ...], **options: Any
) -> list[System]: ...
def record(  # type: ignore[misc]
    module: Any,
    *inputs: Any,
    layer: str | Sequence[str] = "",
    batch_first: bool | None = None,
    stepped: bool | None = None,
    lengths: Any = None,
    mask: Any = None,
    name: str = UNNAMED,
    group: object = None,
    subject: object = None,
    rate: float | None = None,
    labels: Mapping[str, object] | None = None,
) -> System | list[System]:
    """Run `module(*inputs)` once, and return a layer's output with one trial for each sequence.

    The module runs in evaluation mode without gradients, and is left as it was found. An argument
    with real numbers for each step becomes the system's `inputs`.

    Args:
        module: A `torch.nn.Module`.
        *inputs: Its arguments. One dictionary is passed as keywords if the module takes its keys.
        layer: A name from `module.named_modules()`; by default the module itself. Of a tuple or
            dictionary, the first tensor is taken: an LSTM's outputs, or an LSTMCell's h. A list
            of names gives a list of systems from the same pass, each with the labels "layer" and
            "depth", its place in the list.
        batch_first: Whether the output is (batch, time, ...) or (time, batch, ...). By default
            as the nearest layer with a `batch_first` attribute says, or else True.
        stepped: Whether each call of the layer gives one time step, as (batch, ...). By default
            True for torch's cells, and for repeated calls that give at most two axes. Other
            calls give sequences, which are joined in time.
        lengths: The steps to keep of each sequence, in a batch that is padded at the end.
        mask: (batch, time), true or 1 at the steps to keep. A gap within a sequence starts a new
            trial. Without it or `lengths`, the padding is that which the inputs declare: an
            `attention_mask`, a `key_padding_mask`, `lengths` or a `PackedSequence`.
        name, group, subject, rate, labels: As for `System`.

    Raises:
        KoopscopeError: If the layer is unknown, is not called, or gives no sequence.
    """
    if not isinstance(module, nn.Module):
        raise DataError(f"record takes a torch.nn.Module, not a {type(module).__name__}.")
    layers = dict(module.named_modules(remove_duplicate=False))
    wanted = list(layer) if isinstance(layer, list | tuple) else [layer]
    for own in wanted or [None]:
        if not isinstance(own, str) or own not in layers:
            raise unknown("layer", own, [known or '""' for known in layers][:200])
    outputs = _outputs(module, {str(own): layers[own] for own in wanted}, inputs)
    arguments = _arguments(module, inputs)

    def system(layer: str) -> System:
        first = _declared_order(layers, layer) if batch_first is None else batch_first
        with _about(layer):
            if not (calls := outputs[layer]):
                raise DataError(_NOT_CALLED)
            by_steps = _is_stepped(layers[layer], calls) if stepped is None else stepped
            trials = _join_steps(calls) if by_steps else _join(calls, first)
            drive = _drive(arguments, trials, first)
            trials = unpadded(trials, mask, lengths, arguments)
            drive = drive and [own.numpy() for own in unpadded(drive, mask, lengths, arguments)]
        arrays = [trial.numpy() for trial in trials]
        return System(arrays, rate, name, group, subject, labels=labels, inputs=drive or None)

    if isinstance(layer, str):
        return system(layer)
    return [
        system(own).replace(
            name=f"{name} {own}".removeprefix(f"{UNNAMED} ").strip() or "output",
            labels={**(labels or {}), "layer": own or "output", "depth": depth},
        )
        for depth, own in enumerate(layer)
    ]


@contextmanager
def _about(layer: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise error.about(f"The layer {layer}" if layer else "The module") from None


def _drive(arguments: Mapping[str, Any], trials: Sequence[Any], batch_first: bool) -> list[Any]:
    """The sequences of the first argument that has real numbers for each step of each trial."""
    wanted = {(len(trials), len(trial)) for trial in trials}
    for name, given in arguments.items():
        if (
            torch.is_tensor(given)
            and given.is_floating_point()
            and given.ndim > 1
            and "mask" not in name
        ):
            for own in (given, given.transpose(0, 1))[:: 1 if batch_first else -1]:
                if {tuple(own.shape[:2])} == wanted:
                    return list(_copied(own).reshape(*own.shape[:2], -1))
    return []


def _declared_order(layers: Mapping[str, Any], layer: str) -> bool:
    """What the layer says of itself, or else what is inside it, or inside its parents."""
    path = layer.split(".") if layer else []
    for depth in range(len(path), -1, -1):
        for inner in layers[".".join(path[:depth])].modules():
            if isinstance(declared := getattr(inner, "batch_first", None), bool):
                return declared
    return True


def _outputs(module: Any, layers: Mapping[str, Any], inputs: Sequence[Any]) -> dict[str, list[Any]]:
    """A copy of what each layer returned at each call."""
    outputs: dict[str, list[Any]] = {name: [] for name in layers}

    def keep(name: str, layer: Any, given: Any, output: Any) -> None:
        with _about(name):
            outputs[name].append(_copied(output))

    modes = [(inner, inner.training) for inner in module.modules()]
    hooks = [layer.register_forward_hook(partial(keep, name)) for name, layer in layers.items()]
    try:
        module.eval()
        with torch.no_grad():
            if _are_keywords(module, inputs):
                module(**inputs[0])
            else:
                module(*inputs)
    finally:
        for hook in hooks:
            hook.remove()
        for inner, training in modes:
            inner.training = training
    return outputs


def _are_keywords(module: Any, inputs: Sequence[Any]) -> bool:
    if len(inputs) != 1 or not isinstance(inputs[0], Mapping):
        return False
    try:
        inspect.signature(module.forward).bind(**inputs[0])
    except TypeError:
        return False
    return True


def _arguments(module: Any, inputs: Sequence[Any]) -> dict[str, Any]:
    """The module's inputs by name, with the entries of any dictionary among them."""
    try:
        names = list(inspect.signature(module.forward).parameters)
    except (TypeError, ValueError):  # a compiled module may have no signature
        names = []
    named = {names[i] if i < len(names) else str(i): given for i, given in enumerate(inputs)}
    for given in inputs:
        named |= {str(key): given[key] for key in given} if isinstance(given, Mapping) else {}
    return named


def _copied(output: Any) -> Any:
    """A tensor, or a list of trials where the output knows their lengths.

    Copied at once, since a later layer may change it in place.
    """
    while isinstance(output, tuple | list | Mapping) and not isinstance(output, PackedSequence):
        parts = output.values() if isinstance(output, Mapping) else output
        output = next((part for part in parts if part is not None), None)
    if isinstance(output, PackedSequence):
        padded, lengths = pad_packed_sequence(output, batch_first=True)
        return [trial[:length] for trial, length in zip(_copied(padded), lengths, strict=True)]
    if not isinstance(output, torch.Tensor) or output.is_complex():
        raise DataError("It returns no tensor of real numbers. Choose another layer.")
    if output.is_nested:
        return [_copied(trial) for trial in output.unbind()]
    # NumPy has no bfloat16.
    dtype = torch.float64 if output.dtype == torch.float64 else torch.float32
    return output.detach().to("cpu", dtype, copy=True)


def _is_stepped(layer: Any, outputs: list[Any]) -> bool:
    if isinstance(layer, nn.RNNCellBase | nn.RNNBase):
        return isinstance(layer, nn.RNNCellBase)
    return len(outputs) > 1 and not isinstance(outputs[0], list) and outputs[0].ndim <= 2


def _join(outputs: list[Any], batch_first: bool) -> list[Any]:
    """Trials from calls that each gave whole sequences, or the next stretch of them."""
    calls = [_sequences(output, batch_first) for output in outputs]
    if len({(len(trials), trials[0].shape[1]) for trials in calls}) > 1:
        raise DataError(_UNEQUAL)
    return [torch.cat(stretches) for stretches in zip(*calls, strict=True)]


def _sequences(output: Any, batch_first: bool) -> list[Any]:
    if isinstance(output, list):
        return output
    if output.ndim < 2:
        raise DataError(
            f"Its output has shape {tuple(output.shape)}, with no axis of time. "
            "Choose a layer that gives a sequence or is called at each step."
        )
    if output.ndim == 2:
        return [output]
    return list((output if batch_first else output.transpose(0, 1)).flatten(2))


def _join_steps(outputs: list[Any]) -> list[Any]:
    if any(isinstance(output, list) or output.shape != outputs[0].shape for output in outputs):
        raise DataError(_UNEQUAL)
    steps = torch.stack(outputs)
    if steps.ndim <= 2:  # no batch
        return [steps.reshape(len(steps), -1)]
    return list(steps.transpose(0, 1).flatten(2))
