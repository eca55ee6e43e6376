"""What `what_differs` finds, and how that is worded."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from koopcore._errors import Notice
from koopcore._result import Call, Result, Table, columns
from koopcore.evidence import _words as words
from koopcore.evidence._channels import Channels
from koopcore.evidence._design import Design
from koopcore.evidence._words import ALPHA, p_text, percent, too_few
from koopcore.typing import Floats


@dataclass(frozen=True)
class ModeDifference:
    """A patch of the complex plane on which one group has more weight than the other.

    Attributes:
        group: The group that has more.
        frequency: Of that group's excess, in Hz, or cycles a sample if the rate is unknown.
        decay_rate: Of the excess, per second or per sample. NaN for a method that fits no modes.
        weight: The group's mean weight in `band`, or without one, around that frequency and decay.
        other_weight: The other group's.
        share: Of the cost of moving one group's average spectrum onto the other's, the part that
            leaves this patch or arrives in it. A move has two ends, so each group's shares can
            add up to 1.
        p_value: Corrected for the search over all patches.
        band: The frequencies that the weights cover, at any decay rate. None where the groups
            differ in decay rather than in frequency.
    """

    group: Hashable
    frequency: float
    decay_rate: float
    weight: float
    other_weight: float
    share: float
    p_value: float
    band: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Differences(Result):
    """The result of `what_differs`.

    Attributes:
        groups: The two groups.
        modes: The largest differences first. If any has p ≤ 0.05, only such are listed.
        smallest_p: No data with these labels could have given a lower p-value.
        rate: The sampling rate after preparation, if it is known for all systems.
        warnings: Which copies were left out, and in what the recordings were matched.
        by_channel: If the systems share channels: how those differ at each of the modes, and last
            at the frequency where one differs most.
    """

    groups: tuple[Hashable, Hashable]
    modes: tuple[ModeDifference, ...]
    smallest_p: float
    rate: float | None
    warnings: tuple[Notice, ...]
    clouds: tuple[Floats, Floats] = field(repr=False)
    """For each group, rows of frequency, decay rate and weight for all modes of its systems."""
    _design: Design = field(repr=False)
    by_channel: tuple[Channels, ...] = field(default=(), repr=False)
    call: Call | None = field(default=None, repr=False)

    @property
    def channels(self) -> tuple[str, ...]:
        """Those that clearly differ while most do not, by mode and the largest first."""
        return tuple(dict.fromkeys(name for own in self.by_channel for name in own.named))

    @property
    def localised(self) -> Channels | None:
        """The entry of `by_channel` to draw: the first with a finding, or else the last."""
        return next((own for own in self.by_channel if own.where), (None, *self.by_channel)[-1])

    def after_search(self, p_value: float) -> "Differences":
        """After a choice of settings or of groups, no mode is surer than a test that covers it."""
        modes = tuple(replace(mode, p_value=max(mode.p_value, p_value)) for mode in self.modes)
        channels = tuple(own.after_search(p_value) for own in self.by_channel)
        call = self.call and replace(self.call, keywords={**self.call.keywords, "least_p": p_value})
        return replace(self, modes=modes, by_channel=channels, call=call)

    @property
    def by_power(self) -> bool:
        """Whether power spectra were compared, since the method fits no modes."""
        return bool(np.isnan(self.clouds[0][1]).any())

    @property
    def sentence(self) -> str:
        text, said = self._of_modes, set[str]()
        for own in self.by_channel:
            if set(own.named) - said or (own.widespread and own is self.localised):
                said.update(own.named)
                text += (
                    f" Near {words.number(own.frequency)} {self._unit}, {own.group} clearly has "
                    f"more power in channel{'s' * bool(own.named[1:])} {own.where}, beyond any "
                    "change in the typical channel."
                    if own.named
                    else f" Near {words.number(own.frequency)} {self._unit}, most channels differ."
                )
        return text

    @property
    def _of_modes(self) -> str:
        if not any(cloud.size for cloud in self.clouds):
            return f"Neither {self.groups[0]} nor {self.groups[1]} has a mode above the background."
        if not self.modes:
            return f"{self.groups[0]} and {self.groups[1]} have the same average spectrum."
        leading = list({mode.group: None for mode in self.modes})
        firsts = [next(mode for mode in self.modes if mode.group == group) for group in leading]
        where = ", and ".join(map(self._describe, firsts))
        if self.smallest_p > ALPHA:
            return f"In this sample, {where}. {too_few(self._design, self.smallest_p)}"
        if self.modes[0].p_value > ALPHA:
            return f"No mode stands out from chance; the likeliest lead is that {where}."
        return f"The largest clear difference is that {where}."

    @property
    def _unit(self) -> str:
        return "Hz" if self.rate else "cycles a sample"

    def _describe(self, mode: ModeDifference) -> str:
        unit, per = self._unit, "second" if self.rate else "sample"
        change = "decaying" if mode.decay_rate >= 0 else "growing"
        tested = f", p = {p_text(mode.p_value)}" if self.smallest_p <= ALPHA else ""
        if self.by_power:
            return (
                f"{mode.group} stands out near {words.number(mode.frequency)} {unit} against the "
                f"rest of its spectrum ({words.number(100 * mode.weight)}% of its power against "
                f"{words.number(100 * mode.other_weight)}%{tested})"
            )
        return (
            f"{mode.group} has more weight near {words.number(mode.frequency)} {unit}, {change} in "
            f"the fit at {words.number(abs(mode.decay_rate))} a {per} ({percent(mode.weight)} "
            f"against {percent(mode.other_weight)}{' at that decay' * (mode.band is None)}{tested})"
        )

    @property
    def title(self) -> str:
        return f"What differs between {self.groups[0]} and {self.groups[1]}"

    @property
    def table(self) -> Table:
        unit, per = self._unit, "1/s" if self.rate else "per sample"
        headings = ("More in", f"Frequency ({unit})", f"Fitted decay ({per})", "Its weight")
        rows = [
            (str(m.group), m.frequency, m.decay_rate, m.weight, m.other_weight, m.share, m.p_value)
            for m in self.modes
        ]
        table = columns((*headings, "The other's", "Share of distance", "p"), rows)
        if self.by_power:
            del table[headings[2]]
        if not self.rate:  # as with tokens, where a period says more than a frequency
            table["Period (samples)"] = [1 / row[1] if row[1] else None for row in rows]
        if any(places := [own.where for own in self.by_channel[:-1]]):
            table["Channels"] = places
        return table

    @property
    def prose(self) -> str:
        what = (
            "log power, less its median difference from the mean spectrum, was compared in 64 bands"
            if self.by_power
            else "spectral weight was compared on overlapping patches of the complex plane at "
            "seven scales, each within one peak of their joint spectrum"
        )
        return (
            f"The groups' {what}, and p-values were "
            "corrected for the search by the permutation distribution of the largest statistic "
            f"(Nichols and Holmes 2002). {self._design.description}"
        ) + bool(self.by_channel) * (
            " A channel was named if its power at a frequency, over its own median, differed "
            "between the groups by more than the median channel's, corrected likewise "
            "for all channels and frequencies."
        )
