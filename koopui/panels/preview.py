"""One system's traces and phase portrait, raw or prepared. A drag along the traces crops."""

from functools import partial

import streamlit as st

from koopcore import KoopscopeError, check_values, plot, unpadded
from koopcore.analysis import prepared_system
from koopcore.io import CORRECTIONS
from koopui import address, charts, results, selection, widgets
from koopui.datasets import Dataset
from koopui.panels.files import shape
from koopui.state import Session
from koopui.text import count, markdown

_HEIGHT = 270
_CROP = ("crop_start", "crop_stop")


def show(current: Session) -> None:
    dataset = current.dataset
    rows = {row.system.name: row for row in dataset.rows}
    if not rows:
        _undo_crop(dataset, list(dataset.parts))
        return
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    first = next((name for name in selection.names(current)), next(iter(rows)))
    bound = address.bound("previewed", first, rows)
    row = rows[controls.selectbox("System", rows, width=320, **bound)]
    system, problem = row.system, None
    key = next(key for key, part in dataset.parts.items() if part is row.part)
    try:
        check_values(unpadded(system))
        if system.counts_spikes and row.part.source:
            with controls:
                _bins(dataset, key)
        elif current.preparation and controls.toggle("Prepared", value=True):
            system = prepared_system(system, current.preparation, results.cache())
    except KoopscopeError as error:
        problem = error.about(system.name)
    trials, names = system.trials, system.channels
    number = (
        1 if system.times.in_turn else controls.number_input("Trial", 1, len(trials), width=130)
    )
    x, y = (
        controls.selectbox(
            title, range(len(names)), min(index, len(names) - 1), names.__getitem__, width=140
        )
        for index, title in enumerate(("Portrait x", "Portrait y"))
    )
    if problem:
        st.warning(markdown(problem), icon=":material/warning:")
    group = next((s.group for s in dataset.systems if s.name == system.name), system.group)
    trial, colour = trials[number - 1], charts.palette(current).colour(group)
    left, right = st.columns([5, 2])
    with left:
        may_crop = "events" not in row.part.corrections  # an epoch's time is not the recording's
        charts.show(
            plot.recording(system, number - 1, colour=colour, height=_HEIGHT),
            "traces",
            "Spikes over time" if system.counts_spikes else "Channels over time",
            grow=True,
            on_drag=partial(_crop, dataset, key) if may_crop else None,
        )
        drawn = plot.MOST_UNITS if system.counts_spikes else plot.MOST_CHANNELS
        others = len(row.part.whole) - 1
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                f"{shape(system)}."
                + f" The first {drawn} are drawn." * (len(names) > drawn)
                + " Drag to crop" * may_crop
                + f" it and the {count(others, 'other')} of its file" * bool(may_crop and others)
                + "." * may_crop,
                width="content",
            )
            _undo_crop(dataset, [key])
    with right:
        charts.show(
            plot.portrait(trial, names, (x, y), colour, _HEIGHT),
            "portrait",
            "Phase portrait",
            grow=True,
        )
        cut = (
            f" of the first {plot.PORTRAIT_STEPS:,} steps"
            if len(trial) > plot.PORTRAIT_STEPS
            else ""
        )
        st.caption(f"Phase portrait{cut}.")


def _crop(dataset: Dataset, key: str, start: float, stop: float) -> None:
    """A drag past the end of an earlier crop stays within it."""
    if key in dataset.parts:  # another tab may have removed it
        before = dataset.parts[key].corrections
        ends = max(start, before.get(_CROP[0], start)), min(stop, before.get(_CROP[1], stop))
        digits = 3 - int(f"{stop - start:e}".partition("e")[2])
        dataset.amend(key, {n: round(end, digits) for n, end in zip(_CROP, ends, strict=True)})


def _undo_crop(dataset: Dataset, keys: list[str]) -> None:
    def undo() -> None:
        for key in cropped:
            dataset.amend(key, dict.fromkeys(_CROP))

    if cropped := [key for key in keys if dataset.parts[key].corrections.keys() & set(_CROP)]:
        crop = {name: dataset.parts[cropped[0]].corrections.get(name) for name in _CROP}
        st.button("Remove the crop", icon=":material/close:", type="tertiary", on_click=undo)
        if any({n: p.corrections.get(n) for n in _CROP} != crop for p in dataset.parts.values()):
            spread = partial(dataset.amend, cropped[0], crop, everywhere=True)
            st.button("Crop all files alike", type="tertiary", on_click=spread)


def _bins(dataset: Dataset, key: str) -> None:
    """All files of spikes share one width, so that none is resampled to another's."""

    def store(width: float | None) -> None:
        for other, part in list(dataset.parts.items()):
            if width and any(system.counts_spikes for system in part.original.systems):
                dataset.amend(other, {setting.name: width})

    setting = CORRECTIONS["bin_width"]
    width = dataset.parts[key].corrections.get(setting.name, setting.default)
    widgets.field(setting, width=170, **widgets.bound("bin-width", width, store))
