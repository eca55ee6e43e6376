"""Takes the user's files in."""

from pathlib import Path, PurePosixPath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from koopcore import KoopscopeError
from koopcore.io import READERS, Source, find_sources, is_recording, natural_order
from koopui import folders, memory, projects, sessions
from koopui.paths import SAMPLES
from koopui.state import Session
from koopui.text import markdown

_KINDS = (
    f"Files of these kinds: {', '.join(dict.fromkeys(own.kind for own in READERS.values()))}. Drop "
    "the files of a set, or an image and its atlas, together. Also zips of "
    "those, a table of groups and subjects, or a saved project. They go no further than the "
    "computer that runs Koopscope."
)


def show(current: Session) -> None:
    left, right = st.columns(2)
    with left:
        uploader(current, "Recordings, zips, a metadata table or a project")
    with right:
        uploader(current, "A folder", folder=True)
    if roots := folders.allowed():
        _from_server(current, roots)
    _examples_button(current)


def uploader(current: Session, label: str, folder: bool = False) -> None:
    key = f"upload-{label}-{current.uploads}"

    def take() -> None:
        if sources := taken(current, key):
            projects.take(current, _below_top_folder(sources) if folder else sources)

    st.file_uploader(
        label,
        accept_multiple_files="directory" if folder else True,
        key=key,
        on_change=take,
        help="Subfolder names become groups." if folder else _KINDS,
    )


def taken(current: Session, key: str) -> list[Source]:
    """The files of an uploader whose key holds `current.uploads`, which is thereby emptied."""
    files = [file for file in st.session_state[key] or [] if isinstance(file, UploadedFile)]
    sources = [Source(file.name, file.getvalue()) for file in files]
    memory.free_uploads(files)
    current.uploads += bool(files)
    try:
        sessions.require_room(sum(source.size for source in sources))
    except KoopscopeError as error:
        st.toast(markdown(error), icon=":material/error:", duration="infinite")
        return []
    return sorted(sources, key=lambda source: natural_order(source.name))


def _from_server(current: Session, roots: dict[Path, str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        root = next(iter(roots))
        if len(roots) > 1:
            root = st.selectbox("Folder on the server", roots, format_func=roots.__getitem__)
        typed = st.selectbox(
            markdown(f"Or from {root.name}, without an upload"),
            folders.choices(root),
            format_func=lambda path: "The whole folder" if path == "." else path,
            key="server-path",
            accept_new_options=True,
        )
        pressed = st.button("Load", disabled=not typed)
    if pressed and typed:
        try:
            with st.spinner("Reading files", show_time=True):
                sources = folders.sources(root, typed)
                sessions.require_room(sum(own.size for own in sources) // 2)  # they stay on disk
                projects.take(current, sources)
        except (KoopscopeError, OSError) as error:
            st.error(markdown(error), icon=":material/error:")
        else:
            st.rerun()


def _examples_button(current: Session) -> None:
    def take() -> None:
        dataset, sources = current.show_own(), find_sources(SAMPLES / "csv")
        dataset.add_files(sources)
        rows = [row for row in dataset.rows if row.part.source in sources]
        dataset.edit((row, {"group": row.key.partition("_")[0]}) for row in rows)

    st.button(
        "Try the example CSV files", icon=":material/science:", type="tertiary", on_click=take
    )


def _below_top_folder(sources: list[Source]) -> list[Source]:
    """A folder with subfolders is not itself a group; one without them is."""
    sources = [source for source in sources if is_recording(source.name)]
    parts = [PurePosixPath(source.name).parts for source in sources]
    if len({own[0] for own in parts}) > 1 or all(len(own) <= 2 for own in parts):
        return sources
    return [
        Source("/".join(own[1:]), source.content)
        for own, source in zip(parts, sources, strict=True)
    ]
