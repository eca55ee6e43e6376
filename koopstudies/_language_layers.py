"""How a language model's spread across prompts changes from layer to layer."""

from collections.abc import Sequence

import numpy as np

from koopcore import METHODS
from koopcore.typing import Entry, Settings
from koopstudies import _language_models as recorded
from koopstudies._language_models import Model
from koopstudies._metrics import settings_for
from koopstudies._outcome import Figure, Plot, Series, Table
from koopstudies._study import Context


def by_layer(
    models: Sequence[Model], methods: Sequence[str], shared: Settings, context: Context
) -> tuple[list[Table], list[Figure]]:
    """A table and a figure, or neither if no model was recorded at several layers."""
    stacks = {m.name: (*m.earlier, m) for m in models if m.earlier and m.layer is not None}
    if not stacks:
        return [], []
    layers = [layer for stack in stacks.values() for layer in stack]
    columns: dict[str, Sequence[Entry]] = {
        "Model": [name for name, stack in stacks.items() for _ in stack],
        "Layer": [layer.layer for layer in layers],
        "Prompts": [len(layer.prompts) for layer in layers],
        "Effective width": [recorded.effective_width(layer) for layer in layers],
    }
    plots = []
    for method in methods:
        series, values = [], []
        for name, stack in stacks.items():
            found = [_spread(layer, method, shared, context) for layer in stack]
            depths = np.array([layer.layer for layer in stack]) / (stack[-1].layer or 1)
            points = np.c_[depths, [own.value for own in found]]
            labels = [f"Layer {layer.layer}" for layer in stack]
            errors = [own.margin for own in found]
            series.append(Series(name, points, "line+markers", errors, labels))
            values += [own.value for own in found]
        columns[METHODS[method].title] = values
        plots.append(Plot(METHODS[method].title, series, ("Depth", "Spread")))
    caption = (
        "The mean distance between a layer's runs of different prompts, with a 95% interval. Depth "
        "is the layer over the deepest that was recorded."
    )
    return [Table("Layers", columns, "The spread at each layer.")], [
        Figure("Layer by layer", caption, plots)
    ]


def _spread(layer: Model, method: str, shared: Settings, context: Context) -> recorded.Estimate:
    runs = layer.systems(range(1, len(layer.prompts) + 1))
    distances = context.compare(runs, method, settings_for(method, shared)).distances
    return recorded.across_prompts(recorded.by_prompt(distances, len(layer.prompts)))
