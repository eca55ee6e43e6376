"""A user's own module as a system."""

import numpy as np
import pytest
from networks_extra import library

from koopcore import DataError, SettingsError

torch = library("torch")
nn = torch.nn
record = library("koopcore.networks").record


@pytest.fixture
def batch():
    """4 sequences of 9 steps of 3 channels."""
    torch.manual_seed(0)
    return torch.randn(4, 9, 3)


def assert_holds(system, expected):
    assert len(system.trials) == len(expected)
    for trial, own in zip(system.trials, expected, strict=True):
        np.testing.assert_allclose(trial, own.detach().float().numpy(), atol=1e-6)


class Wrapped(nn.Module):
    def __init__(self, forward, **layers):
        super().__init__()
        self.run = forward
        for name, layer in layers.items():
            self.add_module(name, layer)

    def forward(self, x):
        return self.run(self, x)


def in_a_loop(model, steps):
    state, seen = None, []
    for step in steps:
        state = model.core(step, state)
        seen.append(state[0] if isinstance(state, tuple) else state)
    return torch.stack(seen)


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU"])
def test_recurrent_layers_and_their_readout_give_one_trial_a_sequence(batch, kind, batch_first):
    core = getattr(nn, kind)(3, 5, batch_first=batch_first)
    model = Wrapped(lambda m, x: m.out(m.core(x)[0]), core=core, out=nn.Linear(5, 2))
    given = batch if batch_first else batch.transpose(0, 1)
    alone = [core(sequence)[0] for sequence in batch]
    assert_holds(record(model, given, layer="core"), alone)
    assert_holds(record(model, given, layer="out"), [model.out(states) for states in alone])
    assert_holds(record(core, batch[0]), alone[:1])


@pytest.mark.parametrize("kind", ["RNNCell", "LSTMCell", "GRUCell"])
def test_a_cell_in_a_loop(batch, kind):
    model = Wrapped(in_a_loop, core=getattr(nn, kind)(3, 5))
    alone = [model(sequence) for sequence in batch]
    assert_holds(record(model, batch.transpose(0, 1), layer="core"), alone)
    assert_holds(record(model, batch[0], layer="core"), alone[:1])


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("stretch", [1, 3, 4])
def test_a_layer_fed_a_stretch_at_a_time(batch, batch_first, stretch):
    def forward(model, x):
        state = None
        for part in x.split(stretch, int(batch_first)):
            state = model.core(part, state)[1]

    model = Wrapped(forward, core=nn.GRU(3, 5, batch_first=batch_first))
    given = batch if batch_first else batch.transpose(0, 1)
    assert_holds(record(model, given, layer="core"), [model.core(own)[0] for own in batch])


def test_padding_is_cut_by_lengths_or_by_packing(batch):
    lengths, core = [5, 9, 2, 7], nn.LSTM(3, 5, batch_first=True)
    alone = [core(sequence[:n])[0] for sequence, n in zip(batch, lengths, strict=True)]
    assert_holds(record(core, batch, lengths=torch.tensor(lengths)), alone)
    packed = nn.utils.rnn.pack_padded_sequence(batch, lengths, True, enforce_sorted=False)
    assert_holds(record(core, packed), alone)


KEEP = torch.tensor(
    [[int(c) for c in row] for row in ("000111111", "111110000", "111111111", "001111100")]
)


class Masked(nn.Module):
    def forward(self, x, attention_mask=None, lengths=None, decoder_attention_mask=None):
        return x


def test_padding_on_either_side_is_left_out(batch):
    alone = [batch[0, 3:], batch[1, :5], batch[2], batch[3, 2:7]]
    for mask in (KEEP, KEEP.bool().numpy(), KEEP.float().tolist()):
        assert_holds(record(nn.Identity(), batch, mask=mask), alone)
    assert_holds(record(Masked(), {"x": batch, "attention_mask": KEEP}), alone)
    assert_holds(record(Masked(), batch, KEEP), alone)
    assert_holds(record(Masked(), batch, KEEP.float().log()), alone)  # one that is added to scores
    assert_holds(record(Masked(), batch.transpose(0, 1), mask=KEEP.T, batch_first=False), alone)
    assert_holds(record(Masked(), batch, KEEP, mask=torch.ones(4, 9)), batch)
    holed = [[1, 1, 1, 0, 1, 1, 1, 1, 0], *[[0] * 9] * 3]
    assert_holds(record(Masked(), batch, mask=holed), [batch[0, :3], batch[0, 4:8]])


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("layer", ["", "layers.0"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_padded_transformer_gives_the_states_of_each_sequence_alone(layer, side):
    torch.manual_seed(0)
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1).eval()
    x, padding = torch.randn(3, 9, 4), torch.arange(9) >= torch.tensor([[5], [7], [3]])
    padding = padding.flip(1) if side == "left" else padding
    alone = [model(own[~unused][None])[0] for own, unused in zip(x, padding, strict=True)]
    assert_holds(record(model, x, None, padding, layer=layer), alone)


def test_lengths_among_the_inputs_are_heeded(batch):
    lengths = [5, 9, 2, 7]
    alone = [sequence[:n] for sequence, n in zip(batch, lengths, strict=True)]
    assert_holds(record(Masked(), batch, None, lengths), alone)
    packed = nn.utils.rnn.pack_padded_sequence(batch, lengths, True, enforce_sorted=False)
    unpacking = Wrapped(lambda m, x: nn.utils.rnn.pad_packed_sequence(x, batch_first=True))
    assert_holds(record(unpacking, packed), alone)


def test_padding_that_cannot_be_placed_is_asked_for(batch):
    for inputs in ((batch[:, ::2], KEEP), (batch, KEEP, None, KEEP.flip(1))):
        with pytest.raises(SettingsError, match=r"attention_mask.*Give mask"):
            record(Masked(), *inputs)


def test_bfloat16_and_labels(batch):
    layer = nn.Linear(3, 5).bfloat16()
    system = record(layer, batch.bfloat16(), name="a", group="b", subject=3, rate=50)
    assert_holds(system, layer(batch.bfloat16()))
    assert (system.name, system.group, system.subject, system.rate) == ("a", "b", "3", 50.0)


def test_a_later_change_in_place_is_not_recorded(batch):
    model = nn.Sequential(nn.Linear(3, 5), nn.ReLU(inplace=True))
    assert_holds(record(model, batch, layer="0"), model[0](batch))


def test_dictionaries_in_and_out(batch):
    keywords = Wrapped(lambda m, x: {"loss": None, "states": 2 * x})
    assert_holds(record(keywords, {"x": batch}), 2 * batch)
    assert_holds(record(Wrapped(lambda m, x: x["signal"]), {"signal": batch}), batch)


def test_the_module_is_evaluated_and_left_as_found_even_if_it_fails(batch):
    model = nn.Sequential(nn.Linear(3, 5), nn.Dropout(0.5), nn.Tanh())
    model[2].eval()
    own = model[1].register_forward_hook(lambda *_: None)
    assert_holds(record(model, batch, layer="1"), model[0](batch))
    with pytest.raises(RuntimeError):
        record(model, batch[..., :2], layer="1")
    assert [layer.training for layer in model.modules()] == [True, True, True, False]
    assert list(model[1]._forward_hooks) == [own.id]


@pytest.mark.parametrize(
    ("forward", "options", "error", "words"),
    [
        (lambda m, x: m.core(x), {"layer": "cor"}, SettingsError, "Did you mean core"),
        (lambda m, x: x, {"layer": "core"}, DataError, "core: It was not called"),
        (lambda m, x: x.sum(), {}, DataError, "no axis of time"),
        (lambda m, x: "text", {}, DataError, "no tensor"),
        (lambda m, x: [m.core(x), m.core(x[:2])], {"layer": "core"}, DataError, "different shapes"),
        (lambda m, x: x, {"lengths": [9, 9, 9]}, SettingsError, "4 sequences of 9 steps"),
        (lambda m, x: x, {"lengths": [9, 9, 9, 10]}, SettingsError, "lengths"),
        (lambda m, x: x, {"lengths": 9}, SettingsError, "lengths"),
        (lambda m, x: x, {"mask": KEEP[:3]}, SettingsError, "4 sequences of 9 steps"),
        (lambda m, x: x, {"mask": 2 * KEEP}, SettingsError, "mask"),
        (lambda m, x: x, {"mask": 0 * KEEP}, SettingsError, "no step"),
        (lambda m, x: x, {"mask": KEEP, "lengths": [9] * 4}, SettingsError, "not both"),
    ],
)
def test_mistakes_are_named(batch, forward, options, error, words):
    with pytest.raises(error, match=words):
        record(Wrapped(forward, core=nn.Linear(3, 3)), batch, **options)


def test_several_layers_come_from_one_pass(batch):
    net, calls = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 2)), []
    net.register_forward_hook(lambda *given: calls.append(1))
    early, late = record(net, batch, layer=["1", "2"], name="net", labels={"step": 9})
    assert (len(calls), late.name) == (1, "net 2")
    assert late.labels == {"step": 9, "layer": "2", "depth": 1}
    assert_holds(early, net[:2](batch))
    assert_holds(late, net(batch))
