"""What was done, for a paper's methods section, from the entries of the method and its settings."""

from collections.abc import Iterable, Sequence
from string import Formatter

from koopcore._errors import Notice
from koopcore._methods import METHODS
from koopcore._settings import SETTINGS
from koopcore._spectrum import Spectrum
from koopcore._works import WORKS
from koopcore.typing import Settings

_ENERGIES = {
    "predictive": "the energy of the next window that its mode predicts, to the power 3/4",
    "variance": "the signal energy that its mode explains",
}


def describe(
    settings: Settings, spectra: Sequence[Spectrum], notices: Iterable[Notice]
) -> tuple[str, tuple[str, ...]]:
    """The text, and the works that it cites."""
    method = METHODS[settings["method"]]
    steps = ["centred"]
    mends: list[str] = []
    later: list[str] = []
    for stage in method.stages:
        for name, setting in SETTINGS.items():
            if setting.stage != stage or name not in settings:
                continue
            if isinstance(setting.prose, str):
                said = [setting.prose] * (settings[name] != setting.default)
            else:
                said = [setting.prose.get(settings[name], "")]
            part = later if stage != "prepare" else mends if setting.choices else steps
            part.extend(filter(None, said))
    sentences = [f"Channels were {_joined(steps)}."]
    sentences += [f"Wherever they occurred, {_joined(mends)}."] if mends else []
    if any(notice.kind == "resampled" for notice in notices):
        sentences.append("Systems at higher rates were resampled to the lowest.")
    text = " ".join(filter(None, [*sentences, *later, method.prose]))
    works = {**WORKS, **method.works}
    sizes = sorted({len(found.singular_values) for found in spectra})
    values = {key: work.citation for key, work in works.items()} | dict(settings)
    values["fitted"] = " to ".join(f"{size:,}" for size in sizes[:1] + sizes[1:][-1:])
    values["energy"] = _ENERGIES.get(settings.get("basis", ""), "")
    cited = {works[key].reference for _, key, _, _ in Formatter().parse(text) if key in works}
    return text.format_map(values), tuple(sorted(cited))


def _joined(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else words[0]
