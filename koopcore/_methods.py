"""The table of methods, and the settings that each one ends up with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any

from koopcore import _baselines as baselines
from koopcore._distance import Atoms, Between, between_operators, between_spectra, pair_by_pair
from koopcore._errors import Notice, SettingsError
from koopcore._fit import fit, fit_settings
from koopcore._identify import SUBSPACE_PROSE, subspace
from koopcore._measure import between_measures, spectral_measure
from koopcore._prepare import Signal
from koopcore._settings import SETTINGS, check_all, unknown
from koopcore._spectrum import Spectrum
from koopcore._works import Work
from koopcore.typing import Record, Settings

DEFAULT_METHOD = "koopstd-predictive"
QUESTIONS = {
    (OVERALL := "Dynamics overall"): {"method": DEFAULT_METHOD},
    (MODES := "The same modes"): {"method": "subspace"},
    (STATISTICS := "Statistics, any sensors"): {"method": "spectral-measure", "sensors": "any"},
    "Statistics, same sensors": {"method": "spectral-measure", "sensors": "same"},
    (PAPERS := "As in the papers"): {"method": "koopstd"},
    (PLAIN := "A plain baseline"): {"method": "power-spectrum"},
}
"""What can count as the same, each with the method and settings that answer it."""


@dataclass(frozen=True)
class Method:
    """A way to summarise one system and to compare summaries. It is all that a method needs."""

    title: str
    summary: str
    """One sentence, for whoever chooses a method."""
    summarise: Callable[[Signal, Settings], Record]
    between: Between
    """Fills a block of the matrix. `pair_by_pair` makes one of a distance between two summaries."""
    prose: str = ""
    """For a methods paragraph, after the settings' own prose, and filled in as that is."""
    works: Mapping[str, Work] = field(default_factory=dict)
    """What `prose` cites, beyond `WORKS`."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    stages: tuple[str, ...] = ("prepare",)
    """The stages whose settings apply."""
    needs: Callable[[Settings], Settings] = dict
    """What `summarise` is given of the settings. Its results are cached by exactly that."""
    item: Callable[[Spectrum], Any] | None = None
    """If the summary is a fit, what `between` needs of its spectrum."""
    block: Callable[[Settings], int] = lambda settings: 32
    """Systems along one side of a block of pairs, the unit of progress, caching and workers."""
    must_match: Callable[[Sequence[int], int], str] | None = None
    """Describes what all systems must have in common, from trial lengths and channel count."""
    by_channel: Callable[[Settings], bool] = lambda settings: False
    """Whether it compares each channel with the same channel, and so sees a rotation."""
    by_size: bool = False
    """Whether it sees a change of unit."""
    signed: bool = False
    """Whether it tells the positive from the negative frequencies of a complex signal."""
    uses_inputs: bool = False
    question: str = PAPERS
    """What it counts as the same."""
    scales: bool = False
    """Whether the downsampling and the window come from the data, unless they are set."""

    @property
    def spectral(self) -> bool:
        """Whether it fits an operator to frames, so that window, hop and rank act on it."""
        return "embed" in self.stages


_spectral = partial(
    Method,
    summarise=fit,
    between=between_spectra,
    stages=("prepare", "embed", "fit", "select", "compare"),
    needs=fit_settings,
    item=Atoms.of,
    block=lambda settings: 72,
    signed=True,
)
_DSA = {"embedding": "delays", "rank": 10, "selection": "truncation", "basis": "variance"}

METHODS = {
    DEFAULT_METHOD: _spectral(
        "KoopSTD, predictive",
        "Transport between the system's eigenvalues, fitted in the directions that predict it.",
        defaults={"glitches": "mend"},
        scales=True,
        question=OVERALL,
    ),
    "subspace": _spectral(
        "Subspace",
        "Transport between the modes that stand above chance, whatever the sensors and inputs.",
        summarise=subspace,
        stages=("prepare", "identify", "compare"),
        needs=lambda settings: {"horizon": settings["horizon"]},
        prose=SUBSPACE_PROSE + " All but the faintest of its eigenvalues had equal weight.",
        defaults={"glitches": "mend"},
        uses_inputs=True,
        question=MODES,
    ),
    "spectral-measure": Method(
        "Spectral measure",
        "Compares the spectra of the channels and of their envelopes. The best fingerprint.",
        summarise=spectral_measure,
        between=between_measures,
        stages=("prepare", "measure"),
        prose="Systems were compared by the Koopman spectral measure ({Korda}) of their channels "
        "and of their envelopes in eight bands, on logarithmic scales, as Koopscope defines it.",
        block=lambda settings: 256,
        by_channel=lambda settings: settings["sensors"] == "same",
        signed=True,
        question=STATISTICS,
    ),
    "koopstd-weighted": _spectral(
        "KoopSTD, weighted",
        "Transport between eigenvalues, each weighted by its energy and its reliability.",
        defaults={"basis": "variance"},
    ),
    "koopstd": _spectral(
        "KoopSTD, Algorithm 1",
        "Transport between the eigenvalues with least residual (Zhang et al. 2025).",
        defaults={"part": "real", "rank": 10, "selection": "residual", "basis": "variance"},
    ),
    "dsa-wasserstein": _spectral(
        "DSA, eigenvalues",
        "Transport between the eigenvalues of delay-embedded operators, equally weighted.",
        defaults=_DSA,
    ),
    "dsa": _spectral(
        "DSA, alignment",
        "What differs between two operators after the best change of basis (Ostrow et al. 2023).",
        defaults=_DSA,
        stages=("prepare", "embed", "fit", "select", "align"),
        item=attrgetter("operator"),
        between=between_operators,
        signed=False,
        block=lambda settings: min(12, max(2, 120 // settings["rank"])),  # a second or two
    ),
    "cka": Method(
        "CKA",
        "Compares the geometry of matched samples, and ignores their order.",
        summarise=baselines.geometry,
        between=pair_by_pair(baselines.cka),
        prose="Systems were compared by linear centred kernel alignment of matched samples "
        "({Kornblith}), as (2/π) arccos of the similarity.",
        must_match=baselines.samples_to_match,
    ),
    "procrustes": Method(
        "Procrustes",
        "Compares the shape of matched samples after the best rotation.",
        summarise=baselines.geometry,
        between=pair_by_pair(baselines.procrustes),
        prose="Systems were compared by the Procrustes angle between matched samples ({Williams}), "
        "as (2/π) arccos of the similarity.",
        must_match=baselines.samples_to_match,
    ),
    "cross-correlation": Method(
        "Cross-correlation",
        "Compares waveforms, channel by channel, at the best time lag.",
        summarise=baselines.waveform,
        between=baselines.cross_correlation,
        prose="Systems were compared by one minus the peak over lags of their normalised "
        "cross-correlation.",
        must_match=baselines.channels_to_match,
        by_channel=lambda settings: True,
    ),
    "power-spectrum": Method(
        "Power spectrum",
        "Transport between Welch power spectra, in cycles a sample.",
        stages=("prepare", "power"),
        summarise=baselines.power,
        between=pair_by_pair(baselines.power_distance),
        prose="Systems were compared by the 1-Wasserstein distance between their normalised Welch "
        "power spectra (segments of {segment} samples), summed over channels.",
        question=PLAIN,
    ),
    "amplitude": Method(
        "Amplitude",
        "Compares only each channel's size. If it separates groups, dynamics may not be why.",
        summarise=baselines.amplitude,
        between=pair_by_pair(baselines.amplitude_distance),
        prose="Systems were compared by the root mean square, over channels, of the difference in "
        "the logarithm of each channel's standard deviation.",
        defaults={"channel_kinds": "keep"},
        by_channel=lambda settings: True,
        by_size=True,
        signed=True,
        question=PLAIN,
    ),
}


def defaults(method: str) -> dict[str, Any]:
    """The default of every setting under this method."""
    if not isinstance(method, str) or method not in METHODS:
        raise unknown("method", method, METHODS)
    return {name: setting.default for name, setting in SETTINGS.items()} | dict(
        METHODS[method].defaults
    )


def carried_over(settings: Settings, old: str, new: str) -> dict[str, Any]:
    """What survives a change of method. The choices of stage make a method, so they do not."""
    before, after = defaults(old), defaults(new)
    differ = {name for name in SETTINGS if SETTINGS[name].choices and before[name] != after[name]}
    differ |= {"selection"} if METHODS[old].stages != METHODS[new].stages else set()
    return {name: value for name, value in settings.items() if name not in differ}


def applicable(method: str, values: Settings) -> list[str]:
    """The names of the settings that matter, given the `values` of all."""
    stages = METHODS[method].stages
    names = [name for name, setting in SETTINGS.items() if setting.stage in stages]
    return [
        name
        for name in names
        if (when := SETTINGS[name].when) is None or values[when[0]] in when[1]
    ]


def resolve(method: str, given: Mapping[str, Any]) -> tuple[dict[str, Any], list[Notice]]:
    """The method with all settings that apply, checked; and warnings about those that do not."""
    values = defaults(method) | check_all(SETTINGS, given)
    settings = {"method": method} | {name: values[name] for name in applicable(method, values)}
    _check_together(settings)
    idle = [name for name in given if name not in settings]
    note = f"No effect on {method} with these settings: {', '.join(idle)}."
    return settings, [Notice(note, "no-effect")] if idle else []


def least_window(settings: Settings) -> int:
    tapered = settings.get("taper", "rectangular") != "rectangular"
    return 4 if tapered or settings["embedding"] == "wavelet" else 1


def _check_together(settings: Settings) -> None:
    low, high = settings["highpass"], settings["lowpass"]
    if low and high and low >= high:
        raise SettingsError(
            f"highpass ({low:g} Hz) is not below lowpass ({high:g} Hz), so no frequency passes. "
            "Swap them or widen the band."
        )
    if "window" in settings and settings["window"] < least_window(settings):
        raise SettingsError(
            f"The window is {settings['window']}, too short for a taper or wavelets. "
            f"Give at least {least_window(settings)}."
        )
    if (
        settings["pca"]
        and (method := METHODS[settings["method"]]).by_channel(settings)
        and not method.must_match
    ):
        raise SettingsError(
            f"{settings['method']} compares each channel with the same channel, and each system "
            "has principal components of its own. Unset pca."
        )
    if "score" in settings and settings["selection"] != "truncation":
        raise SettingsError(
            "Alignment compares whole operators, so it cannot select or weight modes. "
            "Set selection to truncation, or use dsa-wasserstein."
        )
