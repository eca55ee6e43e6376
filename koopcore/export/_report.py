"""One HTML file that needs no network and runs no script."""

import base64
import datetime
from collections.abc import Iterable
from importlib import resources
from typing import Any

import numpy as np

from koopcore import plot
from koopcore._result import Finding
from koopcore.analysis import nearest_neighbours, silhouettes
from koopcore.evidence import GROUP_TEST, groups_less_copies, quick_findings
from koopcore.export._analysis import Analysis, versions
from koopcore.export._archive import data_hash
from koopcore.export._figures import Picture, pictures
from koopcore.typing import Entry


def report(analysis: Analysis) -> bytes:
    import jinja2

    result = analysis.comparison
    findings = reported(analysis)
    more = (finding.prose for finding in findings if finding.prose not in analysis.methods)
    methods = " ".join(dict.fromkeys([analysis.methods, *more]))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["cell"] = _cell
    environment.globals["zip"] = lambda columns: zip(*columns, strict=False)
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    page = environment.from_string(source).render(
        date=datetime.date.today().isoformat(),
        count=len(result.names),
        groups=len(set(result.groups) - {None}),
        figures=[(own, _image(own, analysis)) for own in pictures(analysis).values()],
        findings=findings,
        warnings=analysis.notices,
        methods=methods,
        references=sorted(
            set(analysis.comparison.references).union(*(f.references for f in findings))
        ),
        settings=result.settings,
        versions=versions(),
        notes=analysis.notes,
        data=_data_table(analysis),
    )
    return page.encode("utf-8", "replace")


def reported(analysis: Analysis) -> list[Finding]:
    """The tests that are always run, the user's own results, and the tuning of these very data."""
    result, tuned = analysis.comparison, analysis.tuned
    # Under tuned settings, the test that allows for the tuning stands in place of a plain one.
    own = [f for f in analysis.results if not (tuned and f.title == GROUP_TEST)]
    always = [*_separation(analysis), *quick_findings(result, tuned.test)]
    found = [finding for finding in always if finding.title not in {f.title for f in own}] + own
    leading = {finding.title: place for place, finding in enumerate(always)}
    found.sort(key=lambda finding: leading.get(finding.title, len(leading)))
    said = {finding.sentence for finding in found}
    return found + [run for run in map(Finding.of, analysis.runs) if run.sentence not in said]


def _separation(analysis: Analysis) -> Iterable[Finding]:
    result = analysis.comparison
    groups = groups_less_copies(result)
    score = nearest_neighbours(result.distances, groups, result.subjects)
    values = silhouettes(result.distances, result.groups, result.subjects)
    if score is None or values is None:
        return
    members = analysis.palette.members(result.groups)
    members.pop(None, None)
    which = "distinct " * (groups != list(result.groups)) + "systems with a group"
    yield Finding(
        "Separation of the groups",
        f"For {score.accuracy:.0%} of the {score.count:,} {which}, the most similar "
        f"one{' from another subject' * score.across_subjects} is in the same group; chance would "
        f"give {score.chance:.0%}. The mean silhouette is {np.nanmean(values):.2f}, on a scale "
        "from −1 to 1. These figures describe the data, and are not a test.",
        {
            "Group": list(members),
            "Systems": [len(own) for own in members.values()],
            "Mean silhouette": [float(values[own].mean()) for own in members.values()],
        },
    )


def _data_table(analysis: Analysis) -> dict[str, list[Any]]:
    systems, compared = [*analysis.systems, *analysis.unused], set(analysis.comparison.indices)
    labels = dict.fromkeys(name for system in systems for name in system.labels)
    events = [len(system.events) for system in systems]
    return {
        "System": [system.name for system in systems],
        "Group": [system.group for system in systems],
        "Subject": [system.subject for system in systems],
        **{f"“{name}”": [system.labels.get(name) for system in systems] for name in labels},
        **({"Events": events} if any(events) else {}),
        "Trials": [len(system.lengths) for system in systems],
        "Steps in all": [sum(system.lengths) for system in systems],
        "Channels": [len(system.channels) for system in systems],
        "Rate (Hz)": [system.rate and f"{system.rate:.9g}" for system in systems],
        "Compared": ["yes" if index in compared else "no" for index in range(len(systems))],
        "SHA-256": [data_hash(system) for system in systems],
    }


def _image(picture: Picture, analysis: Analysis) -> str:
    return base64.b64encode(plot.render(picture.draw(analysis), "svg", dots_per_inch=300)).decode()


def _cell(value: Entry) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float | np.floating):
        return (f"{value:,.0f}" if 999 < abs(value) < 1e9 else f"{value:.3g}").replace("-", "−")
    return f"{value:,}" if type(value) is int else str(value)
