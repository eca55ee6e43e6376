"""The leaky RNN, the leaky GRU and Mamba. All take and give (time, trials, features)."""

import torch
from torch import Tensor, nn

from koopstudies.training.curricula._tasks import INPUTS, OUTPUTS

_LEAK = 0.18
_ACTIVATIONS = {"relu": torch.relu, "softplus": nn.functional.softplus, "tanh": torch.tanh}


class Network(nn.Module):
    """`embed.weight` is the input matrix W, which is all that a frozen network trains."""

    def __init__(self, embedded: int, units: int) -> None:
        super().__init__()
        self.embed = nn.Linear(INPUTS, embedded)
        self.read = nn.Linear(units, OUTPUTS)

    def states(self, inputs: Tensor) -> Tensor:
        """The hidden states that are analysed."""
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.read(self.states(inputs))
        return outputs


class LeakyRNN(Network):
    """h ← h + α (f(Wx + Uh + b) − h)"""

    def __init__(self, units: int, activation: str) -> None:
        super().__init__(units, units)
        self.recur = nn.Linear(units, units, bias=False)
        self.activation = _ACTIVATIONS[activation]

    def states(self, inputs: Tensor) -> Tensor:
        recur = self.recur.weight.T
        state = inputs.new_zeros(inputs.shape[1], len(recur))
        states = []
        for drive in self.embed(inputs).unbind():
            state = torch.lerp(state, self.activation(torch.addmm(drive, state, recur)), _LEAK)
            states.append(state)
        return torch.stack(states)


class LeakyGRU(Network):
    """h ← h + α z (f(Wx + U(r h) + b) − h), with an update gate z and a reset gate r."""

    def __init__(self, units: int, activation: str) -> None:
        super().__init__(3 * units, units)
        self.recur = nn.Linear(units, 3 * units, bias=False)
        self.activation = _ACTIVATIONS[activation]

    def states(self, inputs: Tensor) -> Tensor:
        to_reset, to_update, to_state = (part.T for part in self.recur.weight.chunk(3))
        drives = (part.unbind() for part in self.embed(inputs).chunk(3, dim=-1))
        state = inputs.new_zeros(inputs.shape[1], len(to_state))
        states = []
        for for_reset, for_update, for_state in zip(*drives, strict=True):
            reset = torch.addmm(for_reset, state, to_reset).sigmoid_()
            update = torch.addmm(for_update, state, to_update).sigmoid_()
            target = self.activation(torch.addmm(for_state, reset * state, to_state))
            state = torch.addcmul(state, update, target - state, value=_LEAK)
            states.append(state)
        return torch.stack(states)


class Mamba(Network):
    """A linear embedding, mambapy's layers, and a linear read-out."""

    def __init__(self, units: int, layers: int) -> None:
        from mambapy import mamba

        super().__init__(units, units)
        self.stack = mamba.Mamba(mamba.MambaConfig(d_model=units, n_layers=layers))

    def states(self, inputs: Tensor) -> Tensor:
        """The first layer's state, flattened. Only mambapy's stepwise path gives it."""
        config, layer = self.stack.config, self.stack.layers[0]
        cache = (None, inputs.new_zeros(inputs.shape[1], config.d_inner, config.d_conv - 1))
        states = []
        for drive in self.embed(inputs).unbind():
            _, cache = layer.step(drive, cache)
            states.append(cache[0].flatten(1))
        return torch.stack(states)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.read(self.stack(self.embed(inputs).transpose(0, 1)))
        return outputs.transpose(0, 1)
