"""The method "subspace": a system's own modes, whatever its sensors, their noise and its inputs."""

import numpy as np

from koopcore._judge import signed_record, unit_shapes
from koopcore._numerics._subspace import Fit, Model, Series, fits
from koopcore._prepare import Signal
from koopcore._runtime._resources import one_blas_thread
from koopcore.typing import Record, Settings

SUBSPACE_PROSE = (
    "A linear state-space model was identified from the canonical variates of the signal's past "
    "and future ({Larimore}), with the past as an instrument and any known inputs projected out. "
    "Its order was the number of canonical correlations above chance."
)
_COUNTS = 0.01  # the share from which a mode has full weight


def identify(signal: Signal, settings: Settings) -> tuple[Model, list[Fit]]:
    """The model at the best horizon, and the fits at all that were tried."""
    inputs = signal.inputs if signal.inputs.size else signal.values[:0]
    tried, best = fits(Series(signal.values, signal.lengths, inputs), settings["horizon"])
    return Model.of(best), tried


def subspace(signal: Signal, settings: Settings) -> Record:
    """Shares depend on where the sensors sit, so all modes but the faintest weigh the same."""
    with one_blas_thread():
        model = identify(signal, settings)[0]
    order, values = model.fit.order, model.eigenvalues
    errors = np.linalg.norm(model.following - values * model.amplitudes, axis=0)
    record: Record = {
        "eigenvalues": values,
        "residuals": errors / np.linalg.norm(model.amplitudes, axis=0),
        "energies": model.predicted,
        "weights": np.minimum(2 * model.predicted / _COUNTS, 1.0),
        "shapes": signal.on_channels(model.shapes),
    }
    if not order:  # white noise is the system that forgets everything in one step
        record = dict.fromkeys(record, np.ones(1)) | {"eigenvalues": np.zeros(1, np.complex128)}
        record["shapes"] = signal.on_channels(np.zeros((len(signal.values), 1), np.complex128))
    count = max(order, 1)
    record |= {
        "shapes": unit_shapes(record["shapes"]),
        "turns": np.zeros(count),
        "background": np.full(count, not order),
        "operator": model.fit.operator(order).T if order else np.zeros((1, 1)),
        "singular_values": model.fit.correlations[:count],
    }
    return signed_record(record) if signal.iq else record
