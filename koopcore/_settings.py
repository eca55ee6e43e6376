"""Every setting, declared once. Validation, cache keys, flags and widgets are built from these."""

import difflib
import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from koopcore._errors import SettingsError


@dataclass(frozen=True)
class Setting:
    """One named value with its type, range, default and help. A default of None means "off"."""

    name: str
    label: str
    kind: type
    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    stage: str = ""
    when: tuple[str, tuple[str, ...]] | None = None
    """The setting matters only while the named one has one of these values."""
    slider: int | None = None
    """Where a slider ends, for a setting that is tuned by hand."""
    prose: str | Mapping[str, str] = ""
    """What a methods paragraph says of it, or of each choice.

    Settings and `WORKS` in braces are filled in.
    """

    def check(self, value: Any) -> Any:
        """`value` as a plain Python value of the declared type."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None and self.default is None:
            return None
        if self._allows(value):
            return self.kind(value)
        raise SettingsError(f"The setting {self.name} is {value!r}. Give {self.allowed}.")

    @property
    def allowed(self) -> str:
        """The allowed values, in words."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.kind is bool:
            return "True or False"
        if self.kind is str:
            return "text"
        noun = "a whole number" if self.kind is int else "a number"
        low, high = (f"{bound:,}" if bound is not None else "" for bound in (self.low, self.high))
        return f"{noun} from {low} to {high}" if high else f"{noun} of at least {low}"

    def _allows(self, value: Any) -> bool:
        if self.kind in (bool, str):
            return isinstance(value, self.kind) and (not self.choices or value in self.choices)
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            return False
        low = -math.inf if self.low is None else self.low
        high = 1e300 if self.high is None else self.high
        number: Any = value
        return bool(low <= number <= high) and (self.kind is float or number == int(number))


def table(*settings: Setting) -> dict[str, Setting]:
    return {setting.name: setting for setting in settings}


def check_all(declared: Mapping[str, Setting], given: Mapping[str, Any]) -> dict[str, Any]:
    """The `given` values, each checked against its declaration."""
    for name in given:
        if name not in declared:
            raise unknown("setting", name, declared)
    return {name: declared[name].check(value) for name, value in given.items()}


def unknown(what: str, name: object, known: Iterable[str]) -> SettingsError:
    known = list(known)
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f"Did you mean {close[0]}? " if close else ""
    return SettingsError(f"There is no {what} {name!r}. {hint}Choose from {', '.join(known)}.")


COMPARING = ("compare", "align")
"""The stages that come after each system is summarised."""

_MANY = 1_000_000
_UNWRAPPED = "wrapped angles were unwrapped"
_BUTTERWORTH = "Hz (zero-phase Butterworth, order 4)"
_FITTED = "A linear operator from one frame to the next was fitted by least squares, in "
_OVER_BASES = (
    "between their operators over orthogonal changes of basis (dynamical similarity analysis; "
    "{Ostrow})."
)
_STFT = ("embedding", ("stft",))
_DELAYS = ("embedding", ("delays",))

# fmt: off
SETTINGS = table(
    Setting("padding", "Padding", str, "drop",
            "Steps at either end of a trial at which every channel is missing, or zero.",
            choices=("drop", "keep"), stage="prepare",
            prose={"drop": "padding was left out"}),
    Setting("stuck", "Flat or clipped stretches", str, "keep",
            "drop leaves out the steps at which a sensor is stuck, and starts a new trial after.",
            choices=("keep", "drop"), stage="prepare",
            prose={"drop": "flat and clipped stretches were left out"}),
    Setting("rising", "Channels that only rise", str, "drop",
            "Times, counters and running totals. Smooth growth or relaxation is always kept.",
            choices=("drop", "keep"), stage="prepare",
            prose={"drop": "channels that only rose were left out"}),
    Setting("angles", "Angles that wrap", str, "auto",
            "For a channel that jumps by 2π or 360. auto unwraps it, and asks if it keeps turning.",
            choices=("auto", "unwrap", "sine", "keep"), stage="prepare",
            prose={"auto": _UNWRAPPED, "unwrap": _UNWRAPPED,
                   "sine": "angles were taken by their sine"}),
    Setting("glitches", "Lone outliers", str, "keep",
            "mend replaces a rare single step, 20 times the usual size, by its neighbours' mean.",
            choices=("mend", "keep"), stage="prepare",
            prose={"mend": "lone outliers were replaced"}),
    Setting("baselines", "Trials' baselines", str, "auto",
            "Whether each trial loses its own mean. auto: if trials lie apart by steady offsets.",
            choices=("auto", "remove", "keep"), stage="prepare",
            prose={"auto": "trials' baselines were removed", "remove": "trial means were removed"}),
    Setting("channel_kinds", "Kinds of channel", str, "balance",
            "balance: where channels measure different things, such as EEG and ECG, a typical "
            "channel of each kind gets the same size, so that units decide nothing.",
            choices=("balance", "keep"), stage="prepare",
            prose={"balance": "different kinds of channel were brought to one size"}),
    Setting("mixed_rates", "Rates that do not match", str, "ask",
            "If the lowest rate would cut off much of a signal, or some rates are unknown. accept: "
            "compare all anyway. leave-out: only those whose rate is known and high enough.",
            choices=("ask", "accept", "leave-out"), stage="prepare"),
    Setting("detrend", "Remove linear trends", bool, False,
            "Subtract each trial's best-fitting straight line from each channel.",
            stage="prepare",
            prose="linearly detrended"),
    Setting("highpass", "High-pass (Hz)", float, None,
            "Remove frequencies below this, with a zero-phase Butterworth filter.",
            low=1e-09, stage="prepare",
            prose="high-pass filtered at {highpass:g} " + _BUTTERWORTH),
    Setting("lowpass", "Low-pass (Hz)", float, None,
            "Remove frequencies above this. With a high-pass it makes a band-pass.",
            low=1e-09, stage="prepare",
            prose="low-pass filtered at {lowpass:g} " + _BUTTERWORTH),
    Setting("notch", "Notch (Hz)", float, None,
            "Remove a narrow band at this frequency, such as mains hum at 50 or 60 Hz.",
            low=1e-09, stage="prepare",
            prose="notch filtered at {notch:g} Hz"),
    Setting("subtract_average", "Subtract the trial average", bool, False,
            "Subtract the average over trials, within each condition, and keep what varies.",
            stage="prepare",
            prose="taken relative to each condition's trial average"),
    Setting("downsample", "Downsample by", int, 1,
            "Keep one sample in this many, after an anti-alias filter.",
            low=1, high=10_000, stage="prepare",
            prose="downsampled by {downsample} after an anti-alias filter"),
    Setting("standardise", "Standardise channels", bool, False,
            "Give every channel the same variance. The result then depends on the channel basis.",
            stage="prepare",
            prose="scaled to unit variance"),
    Setting("pca", "Principal components", int, None,
            "Replace the channels by this many principal components.",
            low=1, high=_MANY, stage="prepare",
            prose="reduced to at most {pca} principal components"),

    Setting("embedding", "Embedding", str, "stft",
            "How a stretch of signal becomes a frame: a short-time Fourier transform, delayed "
            "copies, or a bank of Morlet wavelets.",
            choices=("stft", "delays", "wavelet"), stage="embed",
            prose={"stft": "Each trial was embedded by its short-time Fourier transform ({taper} "
                           "window of {window} samples, hop {hop}), as in {Zhang}.",
                   "wavelet": "Each trial was embedded by a bank of Morlet wavelets in a window of "
                              "{window} samples (hop {hop}), after {Zhang}.",
                   "delays": "Each trial was embedded with {delays} delays at an interval of "
                             "{delay_interval} (hop {hop}), as in {Ostrow}."}),
    Setting("window", "Window", int, 16,
            "Samples in a frame. A longer window resolves slower and closer frequencies.",
            low=1, high=_MANY, stage="embed", when=("embedding", ("stft", "wavelet")),
            slider=1024),
    Setting("delays", "Delays", int, 16,
            "Delayed copies of the signal in a frame.",
            low=1, high=_MANY, stage="embed", when=_DELAYS, slider=1024),
    Setting("delay_interval", "Delay interval", int, 1,
            "Samples between one delayed copy and the next.",
            low=1, high=_MANY, stage="embed", when=_DELAYS),
    Setting("hop", "Hop", int, 1,
            "Samples from one frame to the next. An eigenvalue is the change over one hop.",
            low=1, high=_MANY, stage="embed", slider=256),
    Setting("taper", "Taper", str, "rectangular",
            "The shape that weights the samples of a frame.",
            choices=("rectangular", "hann", "hamming", "blackman"), stage="embed", when=_STFT),
    Setting("part", "STFT part", str, "complex",
            "Which part of the transform is kept. The magnitude is not rotation invariant.",
            choices=("complex", "real", "magnitude"), stage="embed", when=_STFT,
            prose={"real": "Its real part was kept.", "magnitude": "Its magnitude was kept."}),

    Setting("selection", "Mode selection", str, "weighted",
            "weighted: all modes, by energy and reliability. residual: those with least residual, "
            "equally. truncation: all modes, equally.",
            choices=("weighted", "residual", "truncation"), stage="select",
            prose={"weighted": "Each eigenvalue was weighted by {energy}, times one minus its "
                               "residual ({Colbrook}); this weighting is Koopscope's own.",
                   "residual": "The {rank} eigenvalues with the least residual ({Colbrook}) were "
                               "kept, with equal weights.",
                   "truncation": "All eigenvalues had equal weight."}),
    Setting("rank", "Rank", int, 24,
            "The number of modes that are compared.",
            low=1, high=_MANY, stage="select", slider=128),
    Setting("dictionary", "Dictionary", int, None,
            "Singular directions that are fitted before modes are chosen by residual. "
            "By default, all.",
            low=1, high=_MANY, stage="select", when=("selection", ("residual",))),
    Setting("basis", "Directions", str, "predictive",
            "Which directions of a frame are fitted: those that predict the next window, or those "
            "of most variance, whose eigenvalues noise biases.",
            choices=("predictive", "variance"), stage="fit",
            prose={"predictive": _FITTED + "the {fitted} directions that best predict the next "
                                 "window (after {Arun}), and corrected for noise with that window "
                                 "as an instrument.",
                   "variance": _FITTED + "the leading {fitted} singular directions."}),
    Setting("ridge", "Ridge", float, 0.0,
            "Shrinks the operator. The coordinates have unit norm, so 0.01 shrinks it by about 1%.",
            low=0, high=_MANY, stage="fit",
            prose="The fit had a ridge of {ridge:g}."),

    Setting("distance", "Distance", str, "wasserstein",
            "How two spectra are compared: by optimal transport, or by their overlap once "
            "smoothed.",
            choices=("wasserstein", "jensen-shannon"), stage="compare",
            prose={"wasserstein": "Systems were compared by the {p:g}-Wasserstein distance between "
                                  "their eigenvalues in the complex plane, by exact optimal "
                                  "transport ({Flamary}).",
                   "jensen-shannon": "Systems were compared by the Jensen-Shannon distance between "
                                     "their spectra, smoothed by a Gaussian of width "
                                     "{bandwidth:g}."}),
    Setting("p", "Order p", float, 1.0,
            "The order of the Wasserstein distance. A higher one stresses the largest moves.",
            low=1, high=4, stage="compare", when=("distance", ("wasserstein",))),
    Setting("bandwidth", "Bandwidth", float, 0.05,
            "The width of the Gaussian that smooths each eigenvalue.",
            low=1e-06, high=10, stage="compare", when=("distance", ("jensen-shannon",))),
    Setting("score", "Score", str, "angle",
            "What alignment minimises: the angle between operators, or their Euclidean distance.",
            choices=("angle", "euclidean"), stage="align",
            prose={"angle": "Systems were compared by the least angle " + _OVER_BASES,
                   "euclidean": "Systems were compared by the least Frobenius distance "
                                + _OVER_BASES}),
    Setting("horizon", "Horizon", int, None,
            "Samples of past and of future from which the state is found. Unset, the data decide.",
            low=1, high=4096, stage="identify",
            prose="Past and future each spanned {horizon} samples."),
    Setting("sensors", "Sensors", str, "any",
            "any ignores the number of channels and their mixing. same needs the same channels in "
            "all systems, and sees where activity lies.",
            choices=("any", "same"), stage="measure",
            prose={"any": "Only what no rotation of the channels changes was compared.",
                   "same": "Each channel was compared with the same channel."}),
    Setting("segment", "Welch segment", int, 256,
            "Samples in each segment of the power spectrum.",
            low=4, high=65_536, stage="power"),
)
# fmt: on
