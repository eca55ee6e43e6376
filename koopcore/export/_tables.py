"""Distances, spectra and map coordinates, as CSV and as NPZ."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from koopcore.analysis import mds
from koopcore.export._analysis import Analysis
from koopcore.export._csv import csv_text, distances_csv, encoded, spectra_csv

_OF_MODES = ("eigenvalues", "frequencies", "decay_rates", "residuals", "weights", "background")


def tables(analysis: Analysis) -> dict[str, Callable[[Analysis], bytes]]:
    """What makes each file, by name. A method that fits no modes has no spectra."""
    fitted = bool(analysis.comparison.spectra)
    labelled = any(system.labels for system in analysis.comparison.systems)
    lacking = ("spectra",) * (not fitted) + ("labels",) * (not labelled)
    return {name: make for name, make in TABLES.items() if not name.startswith(lacking)}


def _coordinates_csv(analysis: Analysis) -> bytes:
    result = analysis.comparison
    points = np.c_[analysis.layout.coordinates, mds(result.distances, 3).coordinates].tolist()
    rows = zip(result.names, result.groups, result.subjects, points, strict=True)
    header = ("system", "group", "subject", "x", "y", "x_3d", "y_3d", "z_3d")
    return encoded(csv_text(header, ([*labels, *point] for *labels, point in rows)))


def _labels_csv(analysis: Analysis) -> bytes:
    labels, names = analysis.comparison.labels, analysis.comparison.names
    return encoded(csv_text(("system", *labels), list(zip(names, *labels.values(), strict=True))))


def _coordinates_npz(analysis: Analysis) -> bytes:
    flat, solid = analysis.layout, mds(analysis.comparison.distances, 3)
    arrays = {"coordinates": flat.coordinates, "stress": flat.stress}
    return _npz(analysis, **arrays, coordinates_3d=solid.coordinates, stress_3d=solid.stress)


def _spectra_npz(analysis: Analysis) -> bytes:
    spectra = analysis.comparison.spectra
    arrays = {name: np.concatenate([getattr(s, name) for s in spectra]) for name in _OF_MODES}
    system = np.repeat(np.arange(len(spectra)), [len(s.eigenvalues) for s in spectra])
    return _npz(analysis, **arrays, system=system, rates=[s.rate or np.nan for s in spectra])


def _npz(analysis: Analysis, **arrays: Any) -> bytes:
    for name in ("names", "groups", "subjects"):
        labels = getattr(analysis.comparison, name)
        arrays[name] = np.array([label or "" for label in labels], dtype=np.str_)
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


TABLES: dict[str, Callable[[Analysis], bytes]] = {
    "distances.csv": lambda analysis: encoded(distances_csv(analysis.comparison)),
    "distances.npz": lambda analysis: _npz(analysis, distances=analysis.comparison.distances),
    "spectra.csv": lambda analysis: encoded(spectra_csv(analysis.comparison)),
    "spectra.npz": _spectra_npz,
    "coordinates.csv": _coordinates_csv,
    "coordinates.npz": _coordinates_npz,
    "labels.csv": _labels_csv,
    "warnings.txt": lambda analysis: encoded("".join(f"{line}\n" for line in analysis.notices)),
}
