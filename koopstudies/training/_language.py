"""`koopscope record language`: hidden states of causal language models, one file a model."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from koopcore import DataError, ReadError, Setting, SettingsError, require_memory, table
from koopcore.typing import Settings
from koopstudies.training import _causal as causal
from koopstudies.training._prompts import PROMPTS
from koopstudies.training._runs import Recorder, Run, save

# fmt: off
_SAMPLING = table(
    Setting("layer", "Layer", int, -1,
            "0 is the embeddings, 1 the first block's output, and -1 the last layer.",
            low=-1000, high=1000),
    Setting("layers", "Layers", str, None,
            'Several from one pass, such as "0,6,12", "50%,100%" or "all", in place of layer. '
            "Each gets a subfolder."),
    Setting("tokens", "Tokens", int, 100,
            "Tokens to sample after each prompt. A model may not stop early.", low=2, high=100_000),
    Setting("temperature", "Temperature", float, 1.0, "Divides the logits.", low=0.001, high=100),
    Setting("top_k", "Top k", int, 50,
            "Sample among this many of the likeliest tokens.", low=1, high=10_000_000),
    Setting("precision", "Precision", str, "float32",
            "bfloat16 halves the memory that a model takes.", choices=("float32", "bfloat16")),
)
_EXTENT = table(
    Setting("models", "Models", str, "distilbert/distilgpt2,openai-community/gpt2",
            "Hugging Face names or folders, with commas between them."),
    Setting("prompt_file", "Prompt file", str, None,
            "A UTF-8 text file with one prompt a line. By default, 75 built-in prompts."),
    Setting("prompts", "Prompts", int, None,
            "Use only this many of the prompts.", low=1, high=1_000_000),
    Setting("seeds", "Seeds", int, 5, "Runs of each prompt.", low=1, high=1000),
    Setting("batch", "Batch", int, 50,
            "Runs that are sampled and saved together. Fewer take less memory and more time.",
            low=1, high=10_000),
    Setting("device", "Device", str, "cpu", "Where torch runs the models, such as cpu or cuda."),
    Setting("compact", "Compact", bool, False,
            "Save each run as its own principal components, centred and in float16."),
)
# fmt: on


def _record(settings: Settings, run: Run) -> str:
    prompts = _prompts(settings["prompt_file"])[: settings["prompts"]]
    _check_device(settings["device"])
    sources = [causal.find(model, prompts, settings) for model in _models(settings["models"])]
    files = [run.out / (re.sub(r"[^\w.-]+", "--", source.name) + ".npz") for source in sources]
    if len({file.name.lower() for file in files}) < len(files):
        raise SettingsError("Two of the models have the same name. Drop one, or rename its folder.")
    sampling = {name: settings[name] for name in _SAMPLING if settings[name] is not None}
    run.claim({"kind": "language", **sampling})

    runs = [(prompt, seed) for prompt in prompts for seed in range(1, settings["seeds"] + 1)]
    batches = [runs[i : i + settings["batch"]] for i in range(0, len(runs), settings["batch"])]
    try:
        for source, file in zip(sources, files, strict=True):
            pieces = {
                _digest(source, batch): partial(causal.sample, source, batch, settings)
                for batch in batches
            }
            run.finish(f"{source.name}, batches", pieces, one_thread=False)
            labels = _labels(source, prompts, settings["seeds"])
            described = json.dumps({"model": source.name, "version": source.version, **sampling})
            for key in (key for key in run.piece(next(iter(pieces))) if key.startswith("states")):
                arrays = _join(run, list(pieces), key, settings["compact"])
                place = file
                if layer := key.removeprefix("states").strip():
                    place = run.out / f"layer {layer}" / file.name
                    about = {"model": labels["group"], "layer": int(layer)}
                    arrays |= {name: [value] * len(runs) for name, value in about.items()}
                save(place, {**arrays, **labels, "settings": described})
    finally:
        causal.load.cache_clear()
    models = "1 model" if len(sources) == 1 else f"each of {len(sources)} models"
    return f"Recorded {len(runs):,} runs of {models} in {run.out}"


def _prompts(path: str | None) -> list[str]:
    if path is None:
        return list(PROMPTS)
    try:
        lines = Path(path).expanduser().read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise ReadError(f"{path}: It cannot be read ({error}). Give a UTF-8 text file.") from None
    if not (prompts := list(dict.fromkeys(filter(None, map(str.strip, lines))))):
        raise ReadError(f"{path}: It has no prompts. Write one on each line.")
    return prompts


def _models(text: str) -> list[str]:
    if not (models := list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))):
        raise SettingsError("No model is named. Give one such as openai-community/gpt2.")
    return models


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).split("\n")[0]
        raise SettingsError(
            f"torch cannot use the device {device!r} ({cause}). Give cpu."
        ) from None


def _digest(source: causal.Source, batch: Sequence[tuple[str, int]]) -> str:
    return hashlib.sha256(json.dumps([source.place, source.version, batch]).encode()).hexdigest()[
        :32
    ]


def _labels(source: causal.Source, prompts: Sequence[str], seeds: int) -> dict[str, Any]:
    """Under the keys that `koopcore.load` reads. A run's prompt is its subject."""
    model = source.name.rpartition("/")[2]
    runs = [(prompt + 1, seed + 1) for prompt in range(len(prompts)) for seed in range(seeds)]
    return {
        "names": [f"{model} prompt {prompt} seed {seed}" for prompt, seed in runs],
        "group": model,
        "subjects": [f"prompt {prompt}" for prompt, _ in runs],
        "prompts": prompts,
    }


def _join(run: Run, names: Sequence[str], key: str, compact: bool) -> dict[str, Any]:
    states, tokens = [], []
    for name in names:
        piece = run.piece(name, (key, "tokens", "parameters", "family"))
        if not np.isfinite(piece[key]).all():
            raise DataError("The model's states are not finite. Check its weights and precision.")
        states.append(_components(piece[key]) if compact else piece[key])
        tokens.append(piece["tokens"])
        if len(states) == 1:
            remedy = "Lower prompts or seeds, or give compact. The batches are kept."
            require_memory(2 * len(names) * states[0].nbytes, "Joining the batches", remedy)
    return {
        "X": np.concatenate(states),
        "channels": [f"{'PC' if compact else 'unit'} {i + 1}" for i in range(states[0].shape[2])],
        "tokens": np.concatenate(tokens),
        "parameters": piece["parameters"],
        "family": piece["family"],
        "width": piece[key].shape[2],
    }


def _components(states: NDArray[Any]) -> NDArray[Any]:
    """A centred run of n tokens spans n − 1 directions at most, so only rounding is lost."""
    centred = states - states.mean(axis=1, keepdims=True, dtype=np.float64)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    scores = (left * sizes[:, None, :])[:, :, : states.shape[1] - 1]
    fits = np.abs(scores).max() < np.finfo(np.float16).max
    return np.asarray(scores, dtype=np.float16 if fits else np.float32)


RECORDERS = {
    "language": Recorder(
        "Record layers of Hugging Face causal models while they sample text.",
        _EXTENT | _SAMPLING,
        _record,
    )
}
