"""Do the dynamics go with a number, such as age, dose or training step?"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import linalg

from koopcore._comparison import Comparison
from koopcore._errors import Notice
from koopcore._result import Call, Result, Table, columns
from koopcore.evidence import _labelled as labelled, _permanova as permanova, _words as words
from koopcore.evidence._confounds import about_confounds
from koopcore.evidence._design import Design
from koopcore.evidence._groups import INDEPENDENT, check_shuffling
from koopcore.evidence._model import checked_model, regressors, spline, without
from koopcore.evidence._words import ALPHA, p_text, percent, too_few
from koopcore.typing import Floats, Progress

_KNOTS = 4
_BETTER = 1.5  # times the line's R² above chance, for the curve to be the one that is reported
_TIE = 1e-10


@dataclass(frozen=True, eq=False)
class Association(Result):
    """The result of `association`.

    Attributes:
        label: The number.
        covariates: The labels that were allowed for.
        p_value: It allows for having tried both a straight line and a curve.
        effect_size: R², the share of the summed squared distances that the number explains.
        statistic: The pseudo-F.
        curved: Whether those two are the curve's, because it fits much better than the line.
        smallest_p: No data with these labels could have given a lower p-value.
        design: As for `GroupTest`.
        permutations: The number of other labellings that were tried.
        exact: Whether those are all there are.
        warnings: What was left out or matched, and which other labels go with the number.
    """

    label: str
    covariates: tuple[str, ...]
    p_value: float
    effect_size: float
    statistic: float
    curved: bool
    smallest_p: float
    design: str
    permutations: int
    exact: bool
    warnings: tuple[Notice, ...]
    null: Floats = field(repr=False)
    """R² under the other labellings."""
    pairs: Floats = field(repr=False)
    """For pairs that the shuffles could swap: their gap in the number, and their distance less
    what the covariates explain."""
    labelling: Design = field(repr=False)
    call: Call | None = field(default=None, repr=False)

    @property
    def title(self) -> str:
        return f"Association with {self.label}{words.allowed(self.covariates)}"

    @property
    def sentence(self) -> str:
        if self.smallest_p > ALPHA:
            return too_few(self.labelling, self.smallest_p)
        inside = " within subjects" * (self.design == "within subjects")
        share = (
            f"{'along a curve, ' * self.curved}it accounts for {percent(self.effect_size)} of the "
            f"variation between systems, against {percent(float(self.null.mean()))} with shuffled "
            f"values (p = {p_text(self.p_value)})"
        )
        verdict = (
            f"the dynamics go with {self.label}{inside} by more than chance readily explains"
            if self.p_value <= ALPHA
            else f"these data do not show that the dynamics go with {self.label}{inside}, nor that "
            "they do not"
        )
        return words.allowing(self.covariates, f"{verdict}: {share}.")

    @property
    def table(self) -> Table:
        shape = "curve" if self.curved else "straight line"
        statistic = self.statistic if np.isfinite(self.statistic) else None
        row = (
            self.label,
            shape,
            len(self.labelling.rows),
            statistic,
            self.effect_size,
            self.p_value,
        )
        return columns(("Number", "Fit", "Systems", "F", "R²", "p"), [row])

    @property
    def prose(self) -> str:
        tried = f"all {self.permutations + 1:,}" if self.exact else f"{self.permutations:,} random"
        return (
            f"The distances were regressed on {self.label} (Anderson 2001; McArdle and Anderson "
            "2001), by a straight line and by a natural cubic spline of its ranks. The smaller of "
            f"their p-values was referred to its own distribution over {tried} relabellings. "
            f"{self.labelling.description}{words.adjustment(self.covariates)}"
        )


def association(
    comparison: Comparison,
    label: str,
    *,
    covariates: str | Sequence[str] = (),
    permutations: int = 999,
    seed: int = 0,
    independent: bool = False,
    progress: Progress | None = None,
) -> Association:
    """Test whether the dynamics change with a number by more than chance would make them.

    Whole subjects are shuffled if each has one value, as with age. Values are shuffled within a
    subject that has several, as with a dose. The other keywords are those of `group_test`.

    Raises:
        KoopscopeError: If the label is not a number that varies, or the covariates determine it.
    """
    shuffling, independent = check_shuffling(permutations, seed), INDEPENDENT.check(independent)
    names = labelled.label_names(covariates, "covariates")
    fair = labelled.along(comparison, label, names, independent, progress)
    design, others = fair.design, labelled.labels_at(comparison, names, fair.rows)
    matrix = permanova.checked(fair.comparison.distances)
    levels = np.array(design.names, np.float64)
    line = ((levels - levels.mean()) / np.ptp(levels))[:, None]
    model = checked_model(matrix, design, others, line, label)
    effects = [model.effect(line, *shuffling)]
    curve = spline(np.arange(len(levels), dtype=np.float64), _KNOTS)
    if 1 < model.rank(curve) <= model.freedom / 2:
        effects.append(model.effect(curve, *shuffling))

    # Each relabelling's best place among the others, by either fit. The line settles a tie.
    places = [np.searchsorted(np.sort(e.shares), e.shares - _TIE) for e in effects]
    best = np.max(places, axis=0) + places[0] / len(places[0])
    found = permanova.Shuffled.of(best, design)
    gains = [effect.shares[0] - effect.shares[1:].mean() for effect in effects]
    curved = places[-1][0] >= places[0][0] and gains[-1] > max(_BETTER * gains[0], _TIE)
    effect = effects[-1 if curved else 0]

    notes = [too_few(design, found.smallest_p)] if found.smallest_p > ALPHA else []
    notes += [*fair.notes, *words.about_subjects(design)]
    notes += about_confounds(comparison, replace(design, rows=fair.rows), label, names)
    products, unit = permanova.inner_products(matrix, design)
    if others:
        parts = regressors(others, len(design.labels))
        products = without(products, linalg.orth(np.hstack(parts)))
    how = {"permutations": shuffling[0], "seed": shuffling[1], "independent": independent}
    return Association(
        label=label,
        covariates=names,
        p_value=found.p_value,
        effect_size=float(effect.shares[0]),
        statistic=effect.statistic,
        curved=bool(curved),
        smallest_p=found.smallest_p,
        design=design.kind,
        permutations=len(found.null),
        exact=design.is_exact(shuffling[0]),
        warnings=tuple(notes),
        null=effect.shares[1:],
        pairs=_pairs(products * unit**2, design),
        labelling=design,
        call=Call("association", {"label": label, "covariates": list(names)} | how),
    )


def _pairs(products: Floats, design: Design) -> Floats:
    strata, units, values = design.strata, design.units, design.values
    first, second = np.nonzero(np.triu((strata[:, None] == strata) & (units[:, None] != units)))
    squares = products[first, first] + products[second, second] - 2 * products[first, second]
    return np.array([np.abs(values[first] - values[second]), np.sqrt(np.maximum(squares, 0.0))])
