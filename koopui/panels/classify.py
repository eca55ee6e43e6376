"""New recordings against the current data as a reference."""

import streamlit as st

import koopcore
from koopcore import Classification, Comparison, KoopscopeError, plot
from koopcore.io import Collection, doubts, expand_all
from koopcore.plot import Palette
from koopui import charts, results
from koopui.panels import files, question, upload
from koopui.state import Session
from koopui.tables import as_csv
from koopui.text import markdown


def show(current: Session, reference: Comparison, palette: Palette) -> None:
    dataset, queries = current.dataset, current.dataset.queries
    with st.container():
        question.about_files(queries)
        results.left_out(queries.errors)
    summary = st.container()
    left, right = st.columns([3, 2], gap="medium")
    with right:
        _uploader(current)
        _corrections(queries)
    key = (current.key, queries.version)
    if st.session_state.get("classified", (None,))[0] != key:
        try:
            with results.progress_bar("classify") as progress:
                found = koopcore.classify(
                    queries.systems,
                    reference,
                    by=dataset.by,
                    held_out=not queries.systems,
                    progress=progress,
                    cache=results.cache(),
                )
        except KoopscopeError as error:
            with summary:
                st.error(markdown(error), icon=":material/error:")
                for choice in error.choices:
                    st.button(choice.label, on_click=current.answer, args=(choice.keywords,))
            return
        st.session_state["classified"] = key, found
    result: Classification = st.session_state["classified"][1]
    current.remember(result)
    summary.markdown(markdown(result.sentence))
    with left:
        figure = plot.classification(result, palette=palette)
        charts.show(figure, "classification", "Distances to the nearest reference")
        st.caption(
            "The threshold is set so that about 5% of ordinary recordings lie beyond it. The "
            "nearest label of one that does says little."
        )
    read = doubts(own for own in queries.readings.values() if not own.error)
    with st.container():
        results.notes(
            [*(own for own in result.warnings if own not in reference.warnings), *read], current
        )
    numbers = st.column_config.NumberColumn(format="%.3g")
    frame = result.to_frame().rename(columns=lambda name: name.replace("_", " ").capitalize())
    formats = {name: numbers for name in frame if name.endswith(("istance", "Threshold"))}
    st.dataframe(
        frame, hide_index=True, column_config=formats, height=min(38 + 35 * len(frame), 320)
    )
    st.download_button(
        "Classification as CSV",
        lambda: as_csv(result),
        "classification.csv",
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
    )


def _uploader(current: Session) -> None:
    key = f"upload-queries-{current.uploads}"

    def take() -> None:
        current.dataset.queries.add_files(expand_all(upload.taken(current, key)))

    st.file_uploader(
        "New recordings to classify",
        accept_multiple_files=True,
        key=key,
        on_change=take,
        help="They are kept apart from the current data, which they never change.",
    )


def _corrections(queries: Collection) -> None:
    if queries.parts:
        with st.expander("How they were read"):
            files.show(queries)
        st.button(
            "Remove the new recordings",
            icon=":material/delete:",
            type="tertiary",
            on_click=lambda: queries.remove(*queries.parts),
        )
