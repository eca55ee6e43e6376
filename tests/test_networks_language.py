"""Recording from causal language models."""

import numpy as np
import pytest
from networks_extra import library, unavailable

import koopcore
from koopstudies._language import STUDY
from koopstudies._study import Context
from koopui import cli
from koopui.paths import SAMPLES

torch = library("torch")
transformers = library("transformers")
tokenizers = library("tokenizers")
causal = library("koopstudies.training._causal")

REAL = "distilbert/distilgpt2"
PROMPTS = ["a b", "c d e f g h", "h a c"]


def command(out, models, *flags):
    return cli.main(["record", "language", "--out", str(out), "--models", str(models), *flags])


def assert_matches_a_plain_pass(file, place, layer):
    model = transformers.AutoModelForCausalLM.from_pretrained(place)
    tokenizer = transformers.AutoTokenizer.from_pretrained(place)
    with np.load(file) as saved:
        prompts = np.repeat(saved["prompts"], len(saved["X"]) // len(saved["prompts"])).tolist()
        for prompt, tokens, states in zip(prompts, saved["tokens"], saved["X"], strict=True):
            text = torch.tensor([tokenizer(prompt)["input_ids"] + tokens[:-1].tolist()])
            with torch.no_grad():
                plain = model(text, output_hidden_states=True).hidden_states[layer][0]
            np.testing.assert_allclose(states, plain[-len(tokens) :], atol=2e-3, rtol=1e-3)


def test_a_real_model_gives_the_states_of_a_plain_pass(tmp_path):
    try:
        transformers.utils.cached_file(REAL, "model.safetensors")
    except OSError:
        unavailable(f"{REAL} cannot be downloaded")
    assert command(tmp_path, REAL, "--prompts", "2", "--seeds", "2", "--tokens", "10") == 0
    assert_matches_a_plain_pass(tmp_path / "distilbert--distilgpt2.npz", REAL, -1)
    systems = koopcore.load(tmp_path)
    assert [system.subject for system in systems] == ["prompt 1"] * 2 + ["prompt 2"] * 2
    assert systems[3].name == "distilgpt2 prompt 2 seed 2"
    assert systems[3].trials[0].shape == (10, 768)
    assert not np.allclose(systems[0].trials[0], systems[1].trials[0])


@pytest.fixture
def tiny(tmp_path):
    """Saves a model with random weights and a vocabulary of eight letters."""

    def save(name, kind="gpt2", **config):
        words = {word: number for number, word in enumerate(["?", *"abcdefgh"])}
        tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "?"))
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
        folder = tmp_path / name
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        special = {"vocab_size": 9, "bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.3}
        torch.manual_seed(0)
        settings = transformers.AutoConfig.for_model(kind, **sizes | special | config)
        transformers.AutoModelForCausalLM.from_config(settings).save_pretrained(folder)
        return folder

    return save


@pytest.fixture
def flags(tmp_path):
    (tmp_path / "prompts.txt").write_text("\n\n".join(PROMPTS))
    return ["--prompt-file", str(tmp_path / "prompts.txt"), "--seeds", "2", "--tokens", "24"]


@pytest.mark.parametrize(
    ("kind", "layer", "config"),
    [("gpt2", 0, {}), ("llama", 1, {"intermediate_size": 32}), ("rwkv", -1, {})],
)
def test_any_layer_of_a_folder_whatever_the_padding(tmp_path, tiny, flags, kind, layer, config):
    folder = tiny("model", kind, **config)
    assert command(tmp_path / "out", folder, *flags, "--layer", str(layer)) == 0
    assert_matches_a_plain_pass(tmp_path / "out" / "model.npz", folder, layer)
    assert 0 not in np.load(tmp_path / "out" / "model.npz")["tokens"]  # the end of the text


def test_tokens_are_drawn_with_the_models_probabilities(tmp_path, tiny, flags):
    folder = tiny("model")
    options = ["--prompts", "1", "--seeds", "1000", "--batch", "1000", "--tokens", "2"]
    options += ["--top-k", "4", "--temperature", "2"]
    assert command(tmp_path / "out", folder, *flags, *options) == 0
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    logits = model(torch.tensor([[1, 2]])).logits[0, -1, 1:].detach()
    logits[logits < logits.sort().values[-4]] = -torch.inf
    counts = np.bincount(np.load(tmp_path / "out" / "model.npz")["tokens"][:, 0], minlength=9)
    np.testing.assert_allclose(counts[1:] / 1000, (logits / 2).softmax(0), atol=0.05)


def test_resume_batches_and_the_compact_form(tmp_path, tiny, flags, monkeypatch, capsys):
    folder, first, second = tiny("model"), tmp_path / "first", tmp_path / "second"
    sizes, real = [], causal.sample
    monkeypatch.setattr(
        causal, "sample", lambda *given: sizes.append(len(given[1])) or real(*given)
    )
    assert command(first, folder, *flags) == 0
    assert command(second, folder, *flags, "--batch", "2", "--prompts", "2") == 0
    assert command(second, folder, *flags, "--batch", "2", "--compact") == 0
    assert sizes == [6, 2, 2, 2]
    whole, compact = (np.load(out / "model.npz") for out in (first, second))
    np.testing.assert_array_equal(whole["tokens"], compact["tokens"])
    assert (compact["X"].dtype, compact["X"].shape) == (np.float16, (6, 24, 23))
    exact, rounded = (koopcore.compare(own["X"], window=4, rank=5) for own in (whole, compact))
    np.testing.assert_allclose(rounded.distances, exact.distances, atol=2e-3)

    assert command(second, folder, *flags, "--layer", "1") == 2
    assert "layer is -1, not 1" in capsys.readouterr().err


def test_the_study_reads_a_new_recording(tmp_path, tiny, flags):
    models = f"{tiny('large', hidden_size=48)},{tiny('small')}"
    assert command(tmp_path / "out", models, *flags) == 0
    outcome = STUDY.run(Context(SAMPLES), recording=str(tmp_path / "out"), window=4, rank=3)
    assert outcome.tables[0].columns["Model"] == ["small", "large"]
    assert outcome.tables[0].columns["Width"] == [32, 48]
    assert "3 prompts × 2 seeds of 24 tokens" in outcome.scale


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (["--layer", "3"], "has no layer 3"),
        (["--tokens", "1020"], "holds 1,024 tokens"),
        (["--device", "abacus"], "cannot use the device"),
        (["--prompt-file", "no such file"], "cannot be read"),
        (["--models", " , "], "No model is named"),
        (["--models", "/no/such/folder"], "cannot be loaded"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, tiny, flags, capsys, extra, words):
    assert command(tmp_path / "out", tiny("model"), *flags, *extra) == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_model_that_looks_ahead_is_refused(tmp_path, tiny, flags, capsys):
    assert command(tmp_path / "out", tiny("model", "bert", intermediate_size=32), *flags) == 2
    assert "not a causal language model" in capsys.readouterr().err


def test_pickled_weights_and_a_models_own_code_are_not_loaded(tmp_path, tiny, flags, capsys):
    folder = tiny("model")
    weights = transformers.AutoModelForCausalLM.from_pretrained(folder).state_dict()
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").rename(tmp_path / "elsewhere")
    assert command(tmp_path / "out", folder, *flags) == 2
    assert "safetensors" in capsys.readouterr().err

    (folder / "config.json").write_text('{"model_type": "x", "auto_map": {"AutoConfig": "own.X"}}')
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    assert command(tmp_path / "out", folder, *flags) == 2
    assert "custom code" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


def test_several_layers_come_from_one_pass_and_load_with_their_labels(tiny, flags, tmp_path):
    model, out = tiny("small"), tmp_path / "out"
    assert command(out, model, *flags, "--layers", "0, -1") == 0
    for layer in (0, 2):
        assert_matches_a_plain_pass(out / f"layer {layer}" / "small.npz", model, layer)
    labels = koopcore.label_table(koopcore.load(out))
    assert (labels["layer"], set(labels["model"])) == ((0,) * 6 + (2,) * 6, {"small"})
    assert command(tmp_path / "other", model, *flags, "--layers", "1,x") == 2
    assert command(tmp_path / "shares", model, *flags, "--layers", "50%,100%") == 0
    assert sorted(own.name for own in (tmp_path / "shares").glob("layer*")) == [
        "layer 1",
        "layer 2",
    ]


def test_no_end_token_of_the_generation_config_is_drawn(tiny, flags, tmp_path):
    transformers.GenerationConfig(eos_token_id=[3, 5]).save_pretrained(model := tiny("chat"))
    assert command(tmp_path / "out", model, *flags) == 0
    drawn = set(np.load(tmp_path / "out" / "chat.npz")["tokens"].ravel().tolist())
    assert drawn == {1, 2, 4, 6, 7, 8}
