"""What made a run, so that a recorded one can be found stale.

A study's own code and data are hashed. The core changes too often for that, so it is stamped by
what it computes: every method on a few small systems, and the simulators that the studies use.
"""

import ast
import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from koopcore import METHODS, compare
from koopcore.analysis import mds, silhouettes
from koopcore.simulate import flip_flop, linear, lorenz, matched_sets
from koopstudies._catalogue import STUDIES, find
from koopstudies._metrics import settings_for

_NO_RESULTS = {"_outcome"}  # modules that only declare how a result is held
_OTHER_SETTINGS = {"window": 6, "hop": 2, "rank": 4, "standardise": True}


def stamp(name: str, samples: Path) -> dict[str, Any]:
    """The hashes "code" and "data", and the numbers "core"."""
    paths = [samples / own for own in find(name).samples]
    files = sorted(file for path in paths for file in (*path.rglob("*.npz"), path))
    data = hashlib.sha256()
    for file in filter(Path.is_file, files):
        data.update(file.read_bytes())
    code = "".join(text for _, text in sorted(_sources(STUDIES[name].split(".")[1], {}).items()))
    return {
        "code": hashlib.sha256(code.encode()).hexdigest(),
        "data": data.hexdigest(),
        "core": {part: np.ravel(values).tolist() for part, values in _core().items()},
    }


def _sources(module: str, found: dict[str, str]) -> dict[str, str]:
    """The text of this module of the studies, and of each that it imports."""
    if module not in {*found, *_NO_RESULTS}:
        found[module] = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(found[module])):
            if isinstance(node, ast.ImportFrom) and node.module:
                package, _, own = node.module.partition(".")
                names = [own] if own else [alias.name for alias in node.names]
                for name in names if package == "koopstudies" else ():
                    _sources(name, found)
    return found


def _core() -> dict[str, Any]:
    systems = [
        linear([0.9 * np.exp(1j * angle), 0.7], steps=300, channels=3, drive=0.3, noise=0.2, seed=n)
        for n, angle in enumerate((0.3, 0.4, 0.9))
    ]
    found: dict[str, Any] = {}
    for method in METHODS:
        usual = {"rank": 3} if method == "dsa" else {}  # the search's path at a high rank varies
        found[method] = [
            compare(systems, method, cache=False, **settings_for(method, own)).distances[0, 1:]
            for own in (usual, _OTHER_SETTINGS)
        ]
    distances = compare(systems, cache=False).distances
    return found | {
        "silhouettes": np.nan_to_num(np.asarray(silhouettes(distances, ["a", "a", "b"]))),
        "map": mds(distances).coordinates,
        "lorenz": lorenz(10, duration=1, dt=0.01).trials[0][-1],
        "attractors": [system.samples.std() for system in next(matched_sets(1, 2, 200, 0.0, 0))],
        "pulses": flip_flop.pulses(np.random.default_rng(0), 4).sum(axis=(0, 1)),
    }
