"""The tables and figures of the studies curriculum and mamba."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from koopcore.typing import Entry, Floats
from koopstudies._benchmarks import TITLES
from koopstudies._cohort_statistics import Regression
from koopstudies._cohorts import GROUPS, MASTER, UNTRAINED, Cohort, Measured
from koopstudies._outcome import Bars, Figure, Heatmap, Plot, Series, Table

ByMetric = Mapping[str, Sequence[Measured]]


def from_rows(title: str, rows: Sequence[Mapping[str, Entry]], caption: str = "") -> list[Table]:
    """One table, or none if there are no rows."""
    columns = {heading: [row[heading] for row in rows] for heading in (rows[0] if rows else ())}
    return [Table(title, columns, caption)] if rows else []


def networks_table(cohorts: Sequence[Cohort]) -> list[Table]:
    rows: list[dict[str, Entry]] = []
    for cohort in cohorts:
        for group in GROUPS:
            own = [network for network in cohort.trained if network.group == group]
            epochs = [network.epochs[-1] for network in own if network.states]
            rows.append(
                {
                    "Configuration": cohort.name,
                    "Group": group,
                    "Networks": len(own),
                    "Left out": len(own) - len(epochs),
                    "Pretraining fell short": sum(not network.pretrained for network in own),
                    "Median epochs": float(np.median(epochs)) if epochs else None,
                    "CPU-seconds": sum(network.seconds for network in own),
                }
            )
    caption = (
        "A network is left out if it misses 99% weighted accuracy on the master task. Epochs are "
        "those that the others took on it."
    )
    return from_rows("Networks", rows, caption)


def medians_table(medians: Mapping[str, Floats]) -> list[Table]:
    rows = [
        {"Metric": TITLES[method], "Group": group}
        | {other: None if np.isnan(v) else float(v) for other, v in zip(GROUPS, row, strict=True)}
        for method, matrix in medians.items()
        for group, row in zip(GROUPS, matrix, strict=True)
    ]
    return from_rows("Group medians", rows, "Median dissimilarity over pairs of networks.")


def to_master_figure(medians: Mapping[str, Floats], published: Mapping[str, float]) -> Figure:
    def bars(title: str, values: Sequence[float]) -> Bars:
        """A group without a value has no place on the axis, where it would look like a zero."""
        known = {g: value for g, value in zip(GROUPS, values, strict=True) if not np.isnan(value)}
        return Bars(title, list(known), {"Median": list(known.values())}, "Dissimilarity to Master")

    charts = [
        bars(TITLES[m], matrix[GROUPS.index(MASTER)].tolist()) for m, matrix in medians.items()
    ]
    if published:
        charts.insert(0, bars("DSA, published", [published.get(group, np.nan) for group in GROUPS]))
    caption = (
        "The median dissimilarity of each group to the networks that learnt the master task "
        "directly. Master's own bar is between two such networks, for scale."
    )
    return Figure("Dissimilarity to Master", caption + _kept(medians)[1], charts)


def matrices_figure(medians: Mapping[str, Floats]) -> Figure:
    rows, missing = _kept(medians)
    names = [GROUPS[row] for row in rows]
    return Figure(
        "Group by group",
        "Median dissimilarity between networks of the same configuration. The diagonal is between "
        f"different networks of one group.{missing}",
        [
            Heatmap(TITLES[method], matrix[np.ix_(rows, rows)], names, names, "Median")
            for method, matrix in medians.items()
        ],
        columns=2,
    )


def _kept(medians: Mapping[str, Floats]) -> tuple[list[int], str]:
    """The groups that kept a network, and a sentence on each of the others."""
    empty = np.isnan(next(iter(medians.values()))).all(axis=1)
    gone = [group for group, own in zip(GROUPS, np.ravel(empty), strict=True) if own]
    words = "".join(f" {group} is left out: none of its networks learnt." for group in gone)
    return np.flatnonzero(~empty).tolist(), words


def course_figures(measured: ByMetric) -> list[Figure]:
    def figure(title: str, caption: str, course: Callable[[Measured], Floats]) -> Figure:
        plots = []
        for method, cohorts in measured.items():
            values = np.concatenate([course(own) for own in cohorts])
            groups = np.concatenate([own.groups for own in cohorts])
            shares = np.linspace(0, 100, values.shape[1])
            series = [
                Series(group, np.c_[shares, np.median(values[groups == group], 0)], "line+markers")
                for group in GROUPS
                if group != UNTRAINED and group in groups
            ]
            plots.append(Plot(TITLES[method], series, ("Master-task training (%)", "Median")))
        return Figure(title, caption, plots)

    return [
        figure(
            "Course towards Master",
            "Each checkpoint's dissimilarity to a trained Master network. At 0% a network has had "
            "its pretraining, if any. A checkpoint is the nearest whole epoch.",
            lambda own: own.to_master,
        ),
        figure(
            "Course towards the final network",
            "Each checkpoint's dissimilarity to the same network at the end of its training. "
            "Dynamics that training leaves alone stay near 0 throughout.",
            lambda own: own.to_end,
        ),
    ]


def regression_parts(
    title: str,
    caption: str,
    axis: str,
    fits: Mapping[str, Regression],
    published: Mapping[str, tuple[float, float]],
) -> tuple[list[Table], list[Figure]]:
    """`published` holds slopes and R²."""
    rows: list[dict[str, Entry]] = []
    plots = []
    for method, fit in fits.items():
        theirs = zip(
            ("Published slope", "Published R²"), published.get(method, (None, None)), strict=True
        )
        rows.append(
            {
                "Metric": TITLES[method],
                "Points": len(fit.points),
                "Slope": fit.slope,
                "Intercept": fit.intercept,
                "R²": fit.r_squared,
                "p, by point": fit.pair_p,
                "p, by network": fit.network_p,
                **dict(theirs if published else ()),
            }
        )
        ends = np.quantile(fit.points[:, 0], [0, 1])
        line = Series("Fit", np.c_[ends, fit.intercept + fit.slope * ends], "line", neutral=True)
        points = Series("Pairs", fit.points[:: 1 + len(fit.points) // 2000])
        heading = f"{TITLES[method]}: R² {fit.r_squared:.2f}"
        plots.append(Plot(heading, [points, line], (axis, "Dissimilarity")))
    return from_rows(title, rows, caption), [Figure(title, caption, plots)] if plots else []
