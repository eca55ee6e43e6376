"""The ablation grid, the methods side by side, and the noise curve."""

import html
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from koopcore import DEFAULT_METHOD, METHODS, SETTINGS, plot
from koopcore.plot import Palette
from koopcore.plot.style import NO_GROUP, shorten
from koopcore.tuning import (
    BASELINE,
    EMBEDDINGS,
    MOST_MAPPED,
    MOST_SPECTRA,
    OBJECTIVES,
    SELECTIONS,
    Grid,
    NoiseCurve,
    Point,
    Scorer,
    SideBySide,
    default_objective,
    split,
    title,
)
from koopui import charts, results, widgets
from koopui.panels import history, work
from koopui.state import Session
from koopui.text import markdown

_CELL_HEIGHT = 130
_MOST_NAMED = 24
_SCORES = {"accuracy": "Accuracy", "silhouette": "Silhouette", "identifiability": "Split-half"}


def grid(current: Session) -> None:
    sentence, (left, right) = st.empty(), _toolbar()
    with right:
        part = _choice(
            "STFT part",
            {part: part.capitalize() for part in ("real", "complex", "magnitude")},
            "The real part is the paper's. " + SETTINGS["part"].help,
        )
        options = {"variance": "Most variance", "predictive": "Predictive"}
        basis = _choice("Directions", options, SETTINGS["basis"].help)
        score = _score(current)
    first = ("delays", "weighted")
    task = _task(
        current, "grid", score, (part, basis), lambda scorer: Grid(scorer, part, basis), first
    )
    with left:
        place = work.button(task, "Fill the grid")
    batch, palette = task.work, charts.palette(current)
    sentence.markdown(markdown(batch.sentence))
    if batch.cells and not (batch.waiting or batch.records):
        st.error(markdown(f"No cell is possible. {next(iter(batch.cells.values())).problem}"))
    _legend(batch, palette)
    for embedding in EMBEDDINGS:
        for column, selection in zip(st.columns(3, border=True), SELECTIONS, strict=True):
            with column, st.container(gap="xxsmall"):
                _cell(current, batch, (embedding, selection), palette)
    count = len(batch.scorer.systems)
    mapped, drawn = (
        f"{most} of the" if count > most else "the" for most in (MOST_MAPPED, MOST_SPECTRA)
    )
    st.caption(
        f"Each cell has a map of {mapped} systems (MDS), and the eigenvalues of {drawn} systems, "
        "sized by weight and zoomed to fit, with the unit circle. "
        "With the real part and most variance, the four cells at the top left are "
        "Figure 12 of Zhang et al. (2025). The STFT differs from delays only by its part or taper. "
        "The best of nine is flattered; the Tune page scores a choice on held-out data."
    )
    for line in batch.details:
        st.info(markdown(line), icon=":material/equal:")
    _finish(current, task, place)


def side_by_side(current: Session) -> None:
    sentence, (left, right) = st.empty(), _toolbar()
    with right:
        score = _score(current)
    make = partial(SideBySide, chosen=_chosen(current))
    task = _task(current, "methods", score, None, make, (BASELINE,))
    task.running |= st.session_state.pop("score-methods", False)
    with left:
        place = work.button(task, "Run all methods")
    if len(task.work.whole) > 1:
        best = next(iter(task.work.whole))
        label, chosen = f"Use “{METHODS[best[0]].title}”", split(task.work.settings(best))
        right.button(label, "use-best", icon=":material/star:", on_click=current.apply, args=chosen)
    sentence.markdown(markdown(task.work.sentence))
    charts.show(plot.side_by_side(task.work), "methods", "Each method's score and time")
    st.caption(
        "The quickest run first, so you can stop before the slow ones. Your method has the "
        "sidebar's settings. The others share its preparation, its frame length and what you have "
        "changed, but keep their own stages and other defaults. No system is matched to one of its "
        "own subject, and the best of several methods is a little flattered."
    )
    _finish(current, task, place)


def noise(current: Session) -> None:
    sentence, (left, right) = st.empty(), _toolbar()
    with right:
        score = _score(current)
    chart = st.container()
    methods = st.session_state.setdefault(
        "noise-methods", [DEFAULT_METHOD, "koopstd", "dsa-wasserstein"]
    )
    st.pills(
        "Methods, beside the power spectrum",
        [method for method in METHODS if method != BASELINE],
        selection_mode="multi",
        format_func=lambda method: METHODS[method].title,
        **widgets.bound(
            "noise-pills", methods, partial(st.session_state.__setitem__, "noise-methods")
        ),
    )
    make = partial(NoiseCurve, chosen=_chosen(current), methods=methods)
    task = _task(current, "noise", score, list(methods), make, (BASELINE, 0.0))
    with left:
        place = work.button(task, "Add the noise")
    sentence.markdown(markdown(task.work.sentence))
    with chart:
        charts.show(plot.noise(task.work), "noise", "Each method's score against added noise")
        st.caption(" ".join(task.work.details))
    _finish(current, task, place)


def _toolbar() -> tuple[Any, Any]:
    left, right = st.columns([2, 3], vertical_alignment="center")
    return left, right.container(horizontal=True, horizontal_alignment="right")


def _choice(label: str, options: dict[str, str], meaning: str) -> str:
    """One of the options, which holds over tabs and pages for as long as it is on offer."""
    memory = f"ablation-{label}"
    value = st.session_state.get(memory)
    value = value if value in options else next(iter(options))
    st.segmented_control(
        label,
        options,
        format_func=options.__getitem__,
        required=True,
        help=meaning,
        **widgets.bound(f"{memory}-input", value, partial(st.session_state.__setitem__, memory)),
    )
    return str(value)


def _score(current: Session) -> str:
    labelled = OBJECTIVES[default_objective(current.dataset.systems)].needs_groups
    options = {n: word for n, word in _SCORES.items() if labelled or not OBJECTIVES[n].needs_groups}
    meanings = (f"**{word}**: {OBJECTIVES[name].summary}" for name, word in options.items())
    return _choice("Objective", options, "\n\n".join(meanings))


def _start(current: Session) -> dict[str, Any]:
    return {"method": current.spectral_method} | current.given(current.spectral_method)


def _chosen(current: Session) -> dict[str, Any]:
    """With what the user set under other methods."""
    return current.chosen | _start(current)


def _task(
    current: Session,
    name: str,
    score: str,
    more: object,
    make: Callable[[Scorer], work.W],
    first: Point,
) -> work.Task[work.W]:
    systems, start = current.dataset.systems, _start(current)
    with results.explained(current):
        key = (current.data_key, _chosen(current), score, more)
        return work.keep(
            name, key, lambda: make(Scorer(systems, score, start, results.cache())), first
        )


def _finish(current: Session, task: work.Task[Any], place: Any) -> None:
    results.notes([*task.work.warnings, *results.reading_notes(current)])
    if len(task.work.whole) > 1 and not task.running:
        current.remember(task.work)
    work.advance(task, place)


def _legend(batch: Grid, palette: Palette) -> None:
    groups = palette.members([system.group for system in batch.scorer.systems])
    if 1 < len(groups) <= _MOST_NAMED:
        entries = (
            f'<span style="white-space: nowrap; margin-right: 0.8rem"><span style="color: '
            f'{palette.colour(group)}">●</span> {html.escape(shorten(group or NO_GROUP))}</span>'
            for group in groups
        )
        st.html(f'<div style="font-size: 0.8rem">{" ".join(entries)}</div>')


def _cell(current: Session, batch: Grid, point: Point, palette: Palette) -> None:
    found, record, key = batch.cells.get(point), batch.records.get(point), "-".join(point)
    with st.container(horizontal=True, horizontal_alignment="distribute", wrap=False):
        st.markdown(f"**{title(point)}**", width="content")
        if found and found.score is not None:
            best = len(batch.whole) > 1 and batch.whole.get(point) == max(batch.whole.values())
            st.badge(batch.scorer.objective.text(found.score), color="green" if best else "gray")
    if found is None or record is None:
        with st.container(height=_CELL_HEIGHT + 44, border=False, vertical_alignment="center"):
            words = f"Impossible. {markdown(found.problem)}" if found else "Not computed yet"
            st.caption(words, text_alignment="center")
        return
    figure = plot.ablation_cell(record, batch.scorer.systems, palette, _CELL_HEIGHT)
    charts.show(figure, f"cell-{key}", f"Map and eigenvalues with {title(point)}")
    equal = batch.equal(point)
    remarks = (
        f"= {title(equal[0])}" if equal else batch.role(point),
        f"{found.lost:,} lost" if found.lost else "",
        f"stress {float(record['stress']):.2f}",
    )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.caption(markdown("; ".join(filter(None, remarks))), help=markdown(found.problem) or None)
        st.button(
            "Apply",
            key=f"apply-{key}",
            type="tertiary",
            on_click=_apply,
            args=(current, batch, point),
        )


def _apply(current: Session, batch: Grid, point: Point) -> None:
    current.apply(*split(batch.settings(point)))
    if batch.scorer.objective.needs_groups and len(batch.whole) > 1:
        history.save(current, batch.as_sweep(point), None)
