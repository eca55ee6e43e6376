"""The methods paragraph of an analysis, and the works that it cites."""

from collections.abc import Iterable

from koopcore._methods import METHODS
from koopcore._types import Settings
from koopcore.export._analysis import Analysis, versions

_WORKS = {
    "Arun and Kung 1990": "Arun, K. S. and Kung, S. Y. (1990). Balanced approximation of "
    "stochastic systems. SIAM Journal on Matrix Analysis and Applications 11(1), 42–68.",
    "Colbrook and Townsend 2024": "Colbrook, M. J. and Townsend, A. (2024). Rigorous data-driven "
    "computation of spectral properties of Koopman operators for dynamical systems. "
    "Communications on Pure and Applied Mathematics 77(1), 221–283.",
    "Flamary et al. 2021": "Flamary, R. et al. (2021). POT: Python Optimal Transport. Journal of "
    "Machine Learning Research 22(78), 1–8.",
    "Kornblith et al. 2019": "Kornblith, S., Norouzi, M., Lee, H. and Hinton, G. (2019). "
    "Similarity of neural network representations revisited. International Conference on Machine "
    "Learning, 3519–3529.",
    "Ostrow et al. 2023": "Ostrow, M., Eisen, A., Kozachkov, L. and Fiete, I. (2023). Beyond "
    "geometry: Comparing the temporal structure of computation in neural circuits with dynamical "
    "similarity analysis. Advances in Neural Information Processing Systems 36.",
    "Williams et al. 2021": "Williams, A. H., Kunz, E., Kornblith, S. and Linderman, S. (2021). "
    "Generalized shape metrics on neural representations. Advances in Neural Information "
    "Processing Systems 34, 4738–4750.",
    "Zhang et al. 2025": "Zhang, S., Ye, Z., Yan, Y., Song, Z., Wu, Y. and Wu, J. (2025). KoopSTD: "
    "Reliable similarity analysis between dynamical systems via approximating Koopman spectrum "
    "with timescale decoupling. International Conference on Machine Learning, PMLR 267.",
}
_UNWRAPPED = "wrapped angles were unwrapped"
_MENDS = {
    "padding": {"drop": "padding was left out"},
    "angles": {"auto": _UNWRAPPED, "unwrap": _UNWRAPPED, "sine": "angles were taken by their sine"},
    "glitches": {"mend": "lone outliers were replaced"},
    "baselines": {"auto": "trials' baselines were removed", "remove": "trial means were removed"},
}
_STEPS = {
    "detrend": "linearly detrended",
    "highpass": "high-pass filtered at {:g} Hz (zero-phase Butterworth, order 4)",
    "lowpass": "low-pass filtered at {:g} Hz (zero-phase Butterworth, order 4)",
    "notch": "notch filtered at {:g} Hz",
    "subtract_average": "taken relative to each condition's trial average",
    "downsample": "downsampled by {} after an anti-alias filter",
    "standardise": "scaled to unit variance",
    "pca": "reduced to at most {} principal components",
}
_BASELINES = {
    "cka": "Systems were compared by linear centred kernel alignment of matched samples (Kornblith "
    "et al. 2019), as (2/π) arccos of the similarity.",
    "procrustes": "Systems were compared by the Procrustes angle between matched samples (Williams "
    "et al. 2021), as (2/π) arccos of the similarity.",
    "cross-correlation": "Systems were compared by one minus the peak over lags of their "
    "normalised cross-correlation.",
    "power-spectrum": "Systems were compared by the 1-Wasserstein distance between their "
    "normalised Welch power spectra (segments of {segment} samples), summed over channels.",
}
_EMBEDDINGS = {
    "stft": "Following Zhang et al. (2025), each trial was embedded by the {part} of its "
    "short-time Fourier transform ({taper} window of {window} samples, hop {hop}).",
    "wavelet": "Each trial was embedded by a bank of Morlet wavelets in a window of {window} "
    "samples (hop {hop}), after Zhang et al. (2025).",
    "delays": "Following Ostrow et al. (2023), each trial was embedded with {delays} delays at an "
    "interval of {delay_interval} (hop {hop}).",
}
_PARTS = {"complex": "real and imaginary parts", "real": "real part", "magnitude": "magnitude"}
_SELECTIONS = {
    "predictive": "Each eigenvalue was weighted by the energy of the next window that its mode "
    "predicts, to the power 3/4, times one minus its residual (Colbrook and Townsend 2024); this "
    "weighting is Koopscope's own.",
    "weighted": "Each eigenvalue was weighted by the signal energy that its mode explains, times "
    "one minus its residual (Colbrook and Townsend 2024); this weighting is Koopscope's own.",
    "residual": "The {rank} eigenvalues with the least residual (Colbrook and Townsend 2024) were "
    "kept, with equal weights.",
    "truncation": "All eigenvalues had equal weight.",
}
_DISTANCES = {
    "wasserstein": "Systems were compared by the {p:g}-Wasserstein distance between their "
    "eigenvalues in the complex plane, by exact optimal transport (Flamary et al. 2021).",
    "jensen-shannon": "Systems were compared by the Jensen-Shannon distance between their spectra, "
    "smoothed by a Gaussian of width {bandwidth:g}.",
    "angle": "Systems were compared by the least angle between their operators over orthogonal "
    "changes of basis (dynamical similarity analysis; Ostrow et al. 2023).",
    "euclidean": "Systems were compared by the least Frobenius distance between their operators "
    "over orthogonal changes of basis (dynamical similarity analysis; Ostrow et al. 2023).",
}


def methods_paragraph(analysis: Analysis) -> str:
    settings, count = analysis.comparison.settings, len(analysis.comparison.names)
    rates = sorted({system.rate for system in analysis.compared if system.rate})
    sampled = ""
    if rates and all(system.rate for system in analysis.compared):
        sampled = f", sampled at {rates[0]:g}{f' to {rates[-1]:g}' if rates[1:] else ''} Hz,"
    sentences = [
        f"We analysed {count:,} system{'s' * (count != 1)}{sampled} with Koopscope "
        f"{versions()['Koopscope']} (method {settings['method']}).",
        f"Channels were {_joined(['centred', *_preparation(settings)])}.",
        *_mending(settings),
    ]
    if any("were resampled" in warning for warning in analysis.comparison.warnings):
        sentences.append("Systems at higher rates were resampled to the lowest.")
    if analysis.comparison.spectra:
        sentences += _spectral(analysis)
    elif settings["method"] in _BASELINES:
        sentences.append(_BASELINES[settings["method"]].format_map(settings))
    else:
        sentences.append(METHODS[settings["method"]].summary)
    return " ".join(sentences)


def references(text: str, more: Iterable[str]) -> list[str]:
    """The works that `text` cites, and `more`, in alphabetical order."""
    plain = text.replace("(", "")
    return sorted({work for key, work in _WORKS.items() if key in plain} | set(more))


def _preparation(settings: Settings) -> list[str]:
    on = {name: settings[name] for name in _STEPS if settings[name]}
    return [_STEPS[n].format(value) for n, value in on.items() if (n, value) != ("downsample", 1)]


def _mending(settings: Settings) -> list[str]:
    done = [_MENDS[name][settings[name]] for name in _MENDS if settings[name] != "keep"]
    return [f"Wherever they occurred, {_joined(done)}."] if done else []


def _spectral(analysis: Analysis) -> list[str]:
    settings = analysis.comparison.settings
    fitted = sorted({len(found.singular_values) for found in analysis.comparison.spectra})
    count = f"{fitted[0]:,}" + (f" to {fitted[-1]:,}" if fitted[1:] else "")
    ridge = f" with a ridge of {settings['ridge']:g}" if settings["ridge"] else ""
    part = _PARTS.get(settings.get("part", ""))
    selection, directions = settings["selection"], f"the leading {count} singular directions"
    if settings["basis"] == "predictive":
        selection = "predictive" if selection == "weighted" else selection
        directions = (
            f"the {count} directions that best predict the next window (after Arun and Kung 1990), "
            "and corrected for noise with that window as an instrument"
        )
    return [
        _EMBEDDINGS[settings["embedding"]].format_map(settings | {"part": part}),
        f"A linear operator from one frame to the next was fitted by least squares{ridge}, in "
        f"{directions}.",
        *([] if "score" in settings else [_SELECTIONS[selection].format_map(settings)]),
        _DISTANCES[settings.get("score") or settings["distance"]].format_map(settings),
    ]


def _joined(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else words[0]
