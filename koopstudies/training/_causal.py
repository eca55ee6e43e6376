"""A Hugging Face causal language model, and its hidden states while it samples."""

import functools
import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from koopcore import DataError, KoopscopeError, ReadError, SettingsError, listed, require_extra
from koopcore.typing import Record, Settings

_AGREEMENT = {"float32": 0.01, "bfloat16": 0.2}
"""The relative error that rounding may leave between sampling and one plain pass."""


@dataclass(frozen=True)
class Source:
    """One version of a model.

    Attributes:
        place: Its name on the hub, or its folder.
        version: The hub's commit, or a digest of the folder's listing.
    """

    name: str
    place: str
    version: str


def find(given: str, prompts: Sequence[str], settings: Settings) -> Source:
    """The model with this name or in this folder, checked without loading its weights."""
    transformers = require_extra("transformers")
    folder = Path(given).expanduser()
    with _reading(given):
        if folder.is_dir():
            parts = [*folder.glob("*.json"), *folder.glob("*.safetensors")]
            files = [(part.name, part.stat().st_size, part.stat().st_mtime) for part in parts]
            digest = hashlib.sha256(repr(sorted(files)).encode()).hexdigest()[:40]
            source = Source(folder.resolve().name, str(folder.resolve()), digest)
        else:
            commit = Path(transformers.utils.cached_file(given, "config.json")).parent.name
            source = Source(given, given, commit)
        config = transformers.AutoConfig.from_pretrained(**_where(source))
        lengths = [len(tokens) for tokens in _tokenise(source, prompts)]
    if config.is_encoder_decoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise DataError(_not_causal(source))
    if not min(lengths):
        raise ReadError(f"{given}: Its tokenizer gives no tokens. Save the tokenizer beside it.")
    config = config.get_text_config()
    if (layers := getattr(config, "num_hidden_layers", None)) is not None:
        _layers(source, settings, layers)
    room = getattr(config, "max_position_embeddings", None) or 0
    if 0 < room < max(lengths) + settings["tokens"]:
        raise SettingsError(
            f"{given} holds {room:,} tokens, and the longest prompt takes {max(lengths):,}. "
            "Lower tokens, or shorten the prompts."
        )
    return source


def sample(source: Source, runs: Sequence[tuple[str, int]], settings: Settings) -> Record:
    """For each (prompt, seed), the tokens that were drawn and the state each was drawn from."""
    model = load(source, settings["precision"], settings["device"])
    prompts = _tokenise(source, [prompt for prompt, _ in runs])
    draws = np.array([_draws(*run, settings["tokens"]) for run in runs])
    with torch.no_grad():
        tokens, states = _generate(model, prompts, draws, source, settings)

        def agrees(row: int) -> bool:
            own = {layer: runs[row] for layer, runs in states.items()}
            return _agrees(model, prompts[row], tokens[row], own, settings)

        if not agrees(int(np.argmin([len(prompt) for prompt in prompts]))):  # the most padded
            # Some recurrent models ignore the mask, so that padding changes their state.
            for row, prompt in enumerate(prompts):
                [tokens[row]], alone = _generate(model, [prompt], draws[[row]], source, settings)
                for layer, own in alone.items():
                    states[layer][row] = own[0]
                if row == 0 and not agrees(0):
                    raise DataError(_not_causal(source))
    return {
        **{f"states{f' {n}' * bool(settings['layers'])}": own.numpy() for n, own in states.items()},
        "tokens": tokens.int().numpy(),
        "parameters": np.array(model.num_parameters()),
        "family": np.array(model.config.model_type),
    }


@functools.lru_cache(maxsize=1)
def load(source: Source, precision: str, device: str) -> Any:
    transformers = require_extra("transformers")
    load.cache_clear()  # free the last model before the next one takes memory
    with _reading(source.name):
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            **_where(source), use_safetensors=True, dtype=precision, output_loading_info=True
        )
    if missing := sorted(report["missing_keys"]):
        raise ReadError(
            f"{source.name}: Its files lack {listed(missing)}, which would be random. Give a model "
            "that was saved with its language-modelling head."
        )
    # A chat model may name its end of turn in either place.
    configs = (model.config.get_text_config(), model.generation_config)
    named: list[Any] = [getattr(config, "eos_token_id", None) for config in configs]
    ends = np.hstack(named).tolist()
    # A model's own settings, such as a penalty on repeats, would make models sample differently.
    model.generation_config = transformers.GenerationConfig(
        suppress_tokens=sorted(set(ends) - {None}) or None
    )
    return model.to(device).eval()


def _where(source: Source) -> dict[str, Any]:
    """Naming the commit also stops transformers from asking the hub to convert pickled weights."""
    return {
        "pretrained_model_name_or_path": source.place,
        "revision": source.version,
        "trust_remote_code": False,
    }


@contextmanager
def _reading(name: str) -> Iterator[None]:
    logging = require_extra("transformers").utils.logging
    bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    except KoopscopeError:
        raise
    except Exception as error:  # the hub, the tokenizers and safetensors share no base class
        cause = str(error).strip().split("\n")[0]
        raise ReadError(
            f"{name}: It cannot be loaded ({cause}). Give the Hugging Face name or the folder of a "
            "causal model that has safetensors weights and needs no code of its own."
        ) from None
    finally:
        if bars:
            logging.enable_progress_bar()


def _tokenise(source: Source, prompts: Sequence[str]) -> list[list[int]]:
    tokenizer = require_extra("transformers").AutoTokenizer.from_pretrained(**_where(source))
    return list(tokenizer(list(prompts))["input_ids"])


def _draws(prompt: str, seed: int, count: int) -> Any:
    """Uniform numbers that belong to one run, so that it does not depend on its batch."""
    return np.random.default_rng([seed, *prompt.encode()]).random(count)


def _generate(
    model: Any, prompts: list[list[int]], draws: Any, source: Source, settings: Settings
) -> tuple[Any, dict[int, Any]]:
    longest = max(map(len, prompts))
    padded = [[0] * (longest - len(prompt)) + prompt for prompt in prompts]
    mask = [[0] * (longest - len(prompt)) + [1] * len(prompt) for prompt in prompts]
    states: dict[int, list[Any]] = {}

    def ask(module: Any, arguments: Any, keywords: Any) -> tuple[Any, Any]:
        return arguments, keywords | {"output_hidden_states": True}

    def keep(module: Any, arguments: Any, output: Any) -> None:
        for layer in _layers(source, settings, len(output.hidden_states) - 1):
            state = output.hidden_states[layer][:, -1].to("cpu", torch.float32, copy=True)
            states.setdefault(layer, []).append(state)

    def choose(so_far: Any, scores: Any) -> Any:
        """Draw a token for each row, and leave greedy search no other."""
        best, tokens = scores.topk(min(settings["top_k"], scores.shape[1]))
        shares = (best.cpu().double() / settings["temperature"]).softmax(1).cumsum(1)
        uniform = torch.from_numpy(draws[:, [so_far.shape[1] - longest]])
        picks = (shares < uniform * shares[:, -1:]).sum(1, keepdim=True).to(tokens.device)
        return torch.full_like(scores, -torch.inf).scatter(1, tokens.gather(1, picks), 0.0)

    with model.register_forward_pre_hook(ask, with_kwargs=True), model.register_forward_hook(keep):
        sequences = model.generate(
            torch.tensor(padded, device=model.device),
            attention_mask=torch.tensor(mask, device=model.device),
            max_new_tokens=settings["tokens"],
            do_sample=False,
            logits_processor=[choose],
        )
    return sequences[:, longest:].cpu(), {n: torch.stack(own, 1) for n, own in states.items()}


def _agrees(model: Any, prompt: list[int], tokens: Any, states: Any, settings: Settings) -> bool:
    """Whether one plain pass over a finished text gives the states that were recorded."""
    text = torch.tensor([prompt + tokens.tolist()], device=model.device)
    layers = model(text, output_hidden_states=True).hidden_states
    plain = {n: layers[n][0, len(prompt) - 1 : -1].cpu().float() for n in states}
    most = _AGREEMENT[settings["precision"]]
    return all((own - states[n]).norm() <= most * own.norm() for n, own in plain.items())


def _layers(source: Source, settings: Settings, last: int) -> list[int]:
    """Those that are asked for, counted from 0."""
    asked = (settings["layers"] or str(settings["layer"])).replace(",", " ").split()
    if asked == ["all"]:
        return list(range(last + 1))
    shares = {f"{share}%": str(round(share * last / 100)) for share in range(101)}
    asked = [shares.get(layer, layer) for layer in asked]
    for layer in asked or ["at all"]:
        if not re.fullmatch(r"-?[0-9]{1,9}", layer) or not -last - 1 <= int(layer) <= last:
            raise SettingsError(
                f"{source.name} has no layer {layer}. Give 0 (the embeddings) to {last}, count "
                "back from -1, or give a share of the depth such as 50%."
            )
    return sorted({int(layer) % (last + 1) for layer in asked})


def _not_causal(source: Source) -> str:
    return (
        f"{source.name}: It is not a causal language model, whose states depend on earlier tokens "
        "alone. Give one such as openai-community/gpt2."
    )
