"""Turns a session's work into a project, and files or projects into its work."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from koopcore import KoopscopeError, Project, unique_names
from koopcore.export import SUFFIX, exported_names, read_project
from koopcore.io import Part, Reading, Source, doubts, expand_all
from koopui.datasets import Dataset
from koopui.state import PROJECT, Session


def as_project(current: Session) -> Project:
    dataset = current.dataset
    notes = [dataset.description] if not current.is_own else []
    for key, reading in dataset.readings.items():
        corrections = ", ".join(f"{n} = {v}" for n, v in dataset.parts[key].corrections.items())
        lines = [*reading.notes, *([f"Corrections: {corrections}."] if corrections else [])]
        if reading.kind == PROJECT:  # already worded
            notes += lines
        elif lines:
            notes.append(f"{key}: {' '.join(lines)}")
    readings = dataset.readings.values()
    earlier = [line for own in readings if own.kind == PROJECT for line in own.warnings]
    return Project(
        dataset.ungrouped,
        {"method": current.method, **current.given()},
        by=dataset.by,
        queries=dataset.queries.systems,
        unused=[row.system for row in dataset.rows if not row.use],
        results=current.findings,
        history=dataset.history,
        notes=notes,
        warnings=earlier + doubts(own for own in readings if own.kind != PROJECT),
    )


def take(current: Session, sources: Sequence[Source]) -> None:
    """Each project opens beside the user's other data, and other files are added to them."""
    sources = expand_all(sources)
    saved = [source for source in sources if source.suffix == SUFFIX]
    exported = {PurePosixPath(s.name).with_name(name) for s in saved for name in exported_names()}
    if files := [s for s in sources if s not in saved and PurePosixPath(s.name) not in exported]:
        current.show_own().add_files(files)
    for source in saved:
        try:
            with source.open() as file:
                _open(current, source.stem, read_project(file, source.name))
        except KoopscopeError as error:
            current.show_own().add(Reading(source.name, error=str(error)))
        except OSError as error:  # its own words hold the path on the server
            cause = f"{source.name}: It cannot be opened ({error.strerror})."
            current.show_own().add(Reading(source.name, error=cause))


def _open(current: Session, name: str, project: Project) -> None:
    title = unique_names([*current.titles.values(), f"Project {name}"])[-1]
    systems = [*project.systems, *project.unused]
    part = Part(Reading(name, PROJECT, systems, list(project.notes), list(project.warnings)))
    part.edits = {system.name: {"use": False} for system in project.unused}
    history = list(map(dict, project.history))
    key, chosen = f"{PROJECT} {title}", dict(project.settings)
    dataset = Dataset(title, "Your project.", history, chosen_label=project.by, parts={name: part})
    if project.queries:
        dataset.queries.add_systems(name, project.queries)
    current.datasets[key] = dataset
    current.choose_data(key)
    current.choose_settings(chosen.pop("method"), chosen)
    for finding in project.results:
        current.remember(finding)
