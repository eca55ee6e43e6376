"""The ablation grid, the methods side by side, and the noise curve."""

import html
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from koopcore import DEFAULT_METHOD, METHODS, SETTINGS, plot
from koopcore.plot import Palette
from koopcore.plot.style import NO_GROUP, shorten
from koopcore.tuning import (
    BASELINE,
    CHANCE,
    EMBEDDINGS,
    FOLDS,
    HIGH,
    LOW,
    MOST_MAPPED,
    MOST_SPECTRA,
    OBJECTIVES,
    SELECTIONS,
    Batch,
    Grid,
    NoiseCurve,
    Point,
    Scorer,
    SideBySide,
    Sweep,
    default_objective,
    entries,
    entry_title,
    split,
    title,
)
from koopui import address, charts, results
from koopui.jobs import Job
from koopui.panels import running, work
from koopui.state import Session
from koopui.text import markdown

_CELL_HEIGHT = 130
_MOST_NAMED = 24
_SCORES = {"accuracy": "Accuracy", "silhouette": "Silhouette", "identifiability": "Split-half"}


def grid(current: Session) -> None:
    with st.container(horizontal=True):
        parts = {part: part.capitalize() for part in ("real", "complex", "magnitude")}
        meaning = "The real part is the paper's. " + SETTINGS["part"].help
        part = _choice("part", "STFT part", parts, meaning)
        options = {"variance": "Most variance", "predictive": "Predictive"}
        basis = _choice("basis", "Directions", options, SETTINGS["basis"].help)
        score = _score(current)
    job, run = _job(current, "Ablation", score, partial(Grid, part=part, basis=basis))
    palette = charts.palette(current)

    @cache  # while the job runs, the grid is drawn again and again
    def figure(point: Point) -> go.Figure:
        batch = run.work
        return plot.ablation_cell(batch.records[point], batch.scorer.systems, palette, _CELL_HEIGHT)

    def draw() -> None:
        batch = run.now
        st.markdown(markdown(batch.sentence))
        work.controls(job)
        if batch.cells and not (batch.waiting or batch.records):
            st.error(markdown(f"No cell is possible. {next(iter(batch.cells.values())).problem}"))
        _legend(batch, palette)
        for embedding in EMBEDDINGS:
            for column, selection in zip(st.columns(3, border=True), SELECTIONS, strict=True):
                with column, st.container(gap="xxsmall"):
                    if _cell(batch, point := (embedding, selection), figure):
                        _apply(current, run, batch.settings(point), partial(batch.as_sweep, point))
        count = len(batch.scorer.systems)
        mapped, drawn = (
            f"{most} of the" if count > most else "the" for most in (MOST_MAPPED, MOST_SPECTRA)
        )
        st.caption(
            f"Each cell has its score with a 95% interval, a map of {mapped} systems (MDS), and "
            f"the eigenvalues of {drawn} systems, sized by weight and zoomed to fit, with the unit "
            "circle. With the real part and most variance, the four cells at the top left are "
            "Figure 12 of Zhang et al. (2025). The STFT differs from delays only by its part or "
            "taper. The best of nine is flattered; the Tune page scores a choice on held-out data."
        )
        charts.show(plot.ablation(batch), "ablation", "Each cell's score, with its interval")
        for line in batch.details:
            st.info(markdown(line), icon=":material/equal:")
        _finish(current, job, batch)

    running.live(job, draw)


def side_by_side(current: Session) -> None:
    with st.container(horizontal=True):
        score, budget = _score(current), 1
        if OBJECTIVES[score].needs_groups:
            options = {"1": "None"} | {count: f"{count} settings" for count in ("6", "12", "24")}
            meaning = (
                "Each method tries up to so many, and all are scored on the same held-out subjects."
            )
            budget = int(_choice("budget", "Tuning", options, meaning))
    known = entries(current.dataset.systems)
    picked = address.get("ablation-methods", list[str](), known) or None
    make = partial(SideBySide, chosen=_chosen(current), methods=picked, budget=budget)
    job, run = _job(current, "Scoring methods", score, make, FOLDS)

    def draw() -> None:
        batch = run.now
        st.markdown(markdown(batch.sentence))
        work.controls(job)
        if len(scores := batch.scores) > 1:
            best = next(iter(scores))
            if st.button(f"Use “{entry_title(best)}”", "use-best", icon=":material/star:"):
                _apply(current, run, batch.best(best), partial(batch.as_sweep, best))
        charts.show(plot.methods(batch), "methods", "Each method's score, with its interval")
        _table(batch)
        _finish(current, job, batch)

    running.live(job, draw)
    bound = address.bound("ablation-methods", picked or run.work.methods, known)
    bound["on_change"] = lambda: address.put("ablation-methods", st.session_state[bound["key"]])
    st.pills("Methods", known, selection_mode="multi", format_func=entry_title, **bound)
    st.caption(
        "The quickest run first, and slow ones after all the rest. Your method starts from the "
        "sidebar's settings. The others share its preparation, its frame length and what you have "
        "changed, but keep their own stages and other defaults. No system is matched to one of its "
        "own subject, and the best of several methods is a little flattered."
    )


def noise(current: Session) -> None:
    score = _score(current)
    known = [method for method in METHODS if method != BASELINE]
    usual = [DEFAULT_METHOD, "koopstd", "dsa-wasserstein"]
    methods = address.get("noise-methods", usual, known)
    make = partial(NoiseCurve, chosen=_chosen(current), methods=methods)
    job, run = _job(current, "Adding noise", score, make)

    def draw() -> None:
        batch = run.now
        st.markdown(markdown(batch.sentence))
        work.controls(job)
        charts.show(plot.noise(batch), "noise", "Each method's score against added noise")
        st.caption(" ".join(batch.details))
        _finish(current, job, batch)

    running.live(job, draw)
    st.pills(
        "Methods, beside the power spectrum",
        known,
        selection_mode="multi",
        format_func=entry_title,
        **address.bound("noise-methods", usual, known),
    )


def _choice(name: str, label: str, options: dict[str, str], meaning: str) -> str:
    chosen = st.segmented_control(
        label,
        options,
        format_func=options.__getitem__,
        required=True,
        help=meaning,
        **address.bound(f"ablation-{name}", next(iter(options)), options),
    )
    return str(chosen)


def _score(current: Session) -> str:
    labelled = OBJECTIVES[default_objective(current.dataset.systems)].needs_groups
    options = {n: word for n, word in _SCORES.items() if labelled or not OBJECTIVES[n].needs_groups}
    meanings = (f"**{word}**: {OBJECTIVES[name].summary}" for name, word in options.items())
    return _choice("objective", "Objective", options, "\n\n".join(meanings))


def _start(current: Session) -> dict[str, Any]:
    return {"method": current.spectral_method} | current.given(current.spectral_method)


def _chosen(current: Session) -> dict[str, Any]:
    """With what the user set under other methods."""
    return current.chosen | _start(current)


def _job(
    current: Session, title: str, score: str, make: "partial[work.W]", folds: int = 0
) -> tuple[Job[None], work.Run[work.W]]:
    systems, start, independent = (
        current.dataset.systems,
        _start(current),
        current.dataset.independent,
    )
    sample = work.sample(current, start)
    # What was applied from here must not put other scores in the place of those it was chosen by.
    state = current.data_key, score, {**make.keywords, "chosen": None}, sample, independent
    applied = st.session_state.get("ablation-applied")
    stays = applied and applied[:2] == (title, current.key) and applied[2][0] == state
    key = applied[2] if applied and stays else (state, _chosen(current))
    st.session_state["ablation-key"] = title, key
    scorer = partial(Scorer, systems, score, start, results.cache(), folds, sample=sample)
    return work.keep(current, title, key, lambda: make(scorer(independent=independent)))


def _apply(
    current: Session, run: work.Run[Any], settings: dict[str, Any], sweep: Callable[[], Sweep]
) -> None:
    current.apply(*split(settings))
    title, key = st.session_state["ablation-key"]
    st.session_state["ablation-applied"] = title, current.key, key
    if run.work.scorer.objective.needs_groups:
        run.save(sweep())
    st.rerun()


def _finish(current: Session, job: Job[None], batch: Batch) -> None:
    work.notes(current, batch.warnings)
    if len(batch.whole) > 1 and not job.running:
        current.remember(batch)


def _table(batch: SideBySide) -> None:
    table, objective = dict(batch.table), batch.scorer.objective
    table[objective.title] = [str(own) for own in batch.scores.values()]
    table[objective.title] += [""] * (len(batch.methods) - len(table[objective.title]))
    shown = {name: own for name, own in table.items() if name not in (LOW, HIGH, CHANCE)}
    formats = {
        name: st.column_config.NumberColumn(format="%.2g") for name in ("p (Holm)", "Seconds")
    }
    st.dataframe(shown, hide_index=True, column_config=formats, height="content", placeholder="")


def _legend(batch: Grid, palette: Palette) -> None:
    groups = palette.members([system.group for system in batch.scorer.systems])
    if 1 < len(groups) <= _MOST_NAMED:
        entries = (
            f'<span style="white-space: nowrap; margin-right: 0.8rem"><span style="color: '
            f'{palette.colour(group)}">●</span> {html.escape(shorten(group or NO_GROUP))}</span>'
            for group in groups
        )
        st.html(f'<div style="font-size: 0.8rem">{" ".join(entries)}</div>')


def _cell(batch: Grid, point: Point, figure: Callable[[Point], go.Figure]) -> bool:
    """Returns whether its button was pressed."""
    found, record, key = batch.cells.get(point), batch.records.get(point), "-".join(point)
    st.markdown(f"**{title(point)}**")
    if found is None or record is None:
        with st.container(height=_CELL_HEIGHT + 72, border=False, vertical_alignment="center"):
            words = f"Impossible. {markdown(found.problem)}" if found else "Not scored yet"
            st.caption(words, text_alignment="center")
        return False
    best = len(batch.whole) > 1 and batch.whole.get(point) == max(batch.whole.values())
    st.badge(str(batch.estimate(point)), color="green" if best else "gray")
    charts.show(figure(point), f"cell-{key}", f"Map and eigenvalues with {title(point)}")
    equal = batch.equal(point)
    remarks = (
        f"= {title(equal[0])}" if equal else batch.role(point),
        f"{found.lost:,} lost" if found.lost else "",
        f"stress {float(record['stress']):.2f}",
    )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.caption(markdown("; ".join(filter(None, remarks))), help=markdown(found.problem) or None)
        return st.button("Apply", key=f"apply-{key}", type="tertiary")
