"""Do larger language models vary less? (Zhang et al. 2025, section 4.4 and C.6)"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from koopcore import METHODS, SETTINGS, Comparison, Setting, System, table
from koopcore.evidence import group_test
from koopcore.simulate import SEED
from koopcore.typing import Floats, Settings
from koopstudies import _language_models as recorded
from koopstudies._language_layers import by_layer
from koopstudies._language_models import Estimate, Model
from koopstudies._metrics import Score, mds_figure, settings_for
from koopstudies._outcome import (
    NOT_REPRODUCED,
    REPRODUCED,
    UNDECIDED,
    Claim,
    Exhibit,
    Figure,
    Heatmap,
    Outcome,
    Plot,
    Series,
    Table,
    Verdict,
)
from koopstudies._study import OWN_METHODS, WEIGHTED, Context, Study

_METHODS = (WEIGHTED, "koopstd", *OWN_METHODS)
_LEVEL = 0.05
_PAPER_WINDOW = 50  # its shorter one, for LLaMA
_AS_RECORDED = "as recorded"


@dataclass(frozen=True, eq=False)
class _Spread:
    """How far apart each model's runs of different prompts lie, under one analysis."""

    models: list[Estimate]
    trends: dict[str, Estimate]

    @classmethod
    def of(cls, blocks: Sequence[Floats], models: Sequence[Model]) -> "_Spread":
        pairs = np.array([recorded.by_prompt(block, len(models[0].prompts)) for block in blocks])
        trends = {
            family: recorded.trend(pairs[rows], [models[row].parameters for row in rows])
            for family, rows in recorded.families(models).items()
        }
        return cls([recorded.across_prompts(own) for own in pairs], trends)

    @property
    def verdict(self) -> Verdict:
        """The claim is general: every family must bear it out, and one can refute it."""
        trends = self.trends.values()
        if all(trend.value < 0 and trend.p_value < _LEVEL for trend in trends):
            return REPRODUCED
        rises = any(trend.value > 0 and trend.p_value < _LEVEL / len(trends) for trend in trends)
        return NOT_REPRODUCED if rises else UNDECIDED

    @property
    def evidence(self) -> str:
        changes = [
            f"{trend.value:+.4f} ± {trend.margin:.4f} from {family} (p = {trend.p_value:.2g})"
            for family, trend in self.trends.items()
        ]
        return f"Each doubling of size changes the spread by {', and '.join(changes)}."

    @property
    def sentence(self) -> str:
        words = [
            (
                "shows no clear change"
                if trend.p_value >= _LEVEL
                else "rises"
                if trend.value > 0
                else "falls"
            )
            + f" from {family}"
            for family, trend in self.trends.items()
        ]
        return f"As models grow, the spread of their dynamics {', and '.join(words)}."


def compute(settings: Settings, context: Context) -> Outcome:
    rng = np.random.default_rng(settings["seed"])
    folder = Path(settings["recording"] or context.samples / "language").expanduser()
    models, numbers = recorded.read(folder, settings["prompts"], settings["seeds"], rng)
    prompts, seeds, tokens, _ = models[0].states.shape
    own = [model.systems(numbers) for model in models]
    systems = [system for runs in own for system in runs]
    shared = {"window": settings["window"], "rank": settings["rank"]}
    common = min(settings["width"], tokens - 1, *(model.width for model in models))
    narrow = f"{common} components"
    checks: dict[str, tuple[list[list[System]], Settings]] = {
        narrow: (own, shared | {"pca": common}),
        "tokens shuffled": ([[_shuffled(run, rng) for run in runs] for runs in own], shared),
    }
    if settings["window"] != _PAPER_WINDOW <= tokens // 2:
        checks[f"window {_PAPER_WINDOW}"] = own, shared | {"window": _PAPER_WINDOW}

    wholes = {m: context.compare(systems, m, settings_for(m, shared)) for m in _METHODS}
    spreads = {}
    for method, whole in wholes.items():
        blocks = _blocks(whole, len(models))
        spreads[method, _AS_RECORDED] = _Spread.of([blocks[i, i] for i in range(len(own))], models)
        for name, (groups, changed) in checks.items():
            given = settings_for(method, changed)
            if groups is own and given == settings_for(method, shared):
                continue  # the method has no window
            within = [context.compare(runs, method, given).distances for runs in groups]
            spreads[method, name] = _Spread.of(within, models)

    ours = spreads[WEIGHTED, _AS_RECORDED]
    scores = {method: Score.of(whole) for method, whole in wholes.items()}
    sizes = sorted(models, key=lambda model: model.parameters)
    layer_tables, layer_figures = by_layer(models, _METHODS, shared, context)
    return Outcome(
        ours.sentence,
        f"{len(models)} models of {sizes[0].size} to {sizes[-1].size} parameters, each with "
        f"{prompts} prompts × {seeds} seed{'s' * (seeds > 1)} of {tokens} tokens. The paper has "
        "four GPT-2 models of 120M to 1.5B with 75 prompts × 5 seeds, and three "
        "LLaMA models of 1B to 8B.",
        _claims(spreads, narrow, scores[WEIGHTED], settings["seed"]),
        [_model_table(models, spreads, narrow), _trend_table(spreads), *layer_tables],
        [
            _spread_figure(models, spreads),
            Figure(
                "Model by model",
                "The mean distance between runs of different prompts. The diagonal is the spread.",
                [_matrix(method, whole, models) for method, whole in wholes.items()],
            ),
            mds_figure(scores, "Each point is one run, coloured by its model."),
            *layer_figures,
        ],
        [
            Exhibit(
                "Language models",
                "Each run, with its model as the group and its prompt as the subject.",
                systems,
                WEIGHTED,
                shared,
            )
        ],
        [
            "The intervals and tests treat prompts as the sample. They speak of these models, "
            "which differ in depth and training too, and not of models in general.",
            "The paper's window of 150 for GPT-2 is longer than a run, and fits only with padding.",
            *dict.fromkeys(warning for whole in wholes.values() for warning in whole.warnings),
        ],
    )


def _shuffled(system: System, rng: np.random.Generator) -> System:
    return System([rng.permutation(system.trials[0])], name=system.name)


def _blocks(whole: Comparison, count: int) -> Floats:
    """(models, models, runs, runs)"""
    runs = len(whole.distances) // count
    return whole.distances.reshape(count, runs, count, runs).swapaxes(1, 2)


def _claims(
    spreads: Mapping[tuple[str, str], _Spread], narrow: str, score: Score, seed: int
) -> list[Claim]:
    claims = []
    for statement, key in (
        ("Larger models vary less across prompts.", (WEIGHTED, _AS_RECORDED)),
        (f"They do so at a common width of {narrow}.", (WEIGHTED, narrow)),
        ("They do so under Algorithm 1 as printed.", ("koopstd", _AS_RECORDED)),
    ):
        claims.append(Claim(statement, spreads[key].verdict, spreads[key].evidence))
    test = group_test(score.comparison, seed=seed)
    differ = Claim(
        "The models differ in their dynamics.",
        REPRODUCED if test.p_value < _LEVEL else UNDECIDED,
        f"Models account for {test.effect_size:.0%} of the squared distances (p = "
        f"{test.p_value:.3f}, shuffling within prompts). Their silhouette is {score.rooted:.2f}.",
    )
    return [*claims, differ]


def _matrix(method: str, whole: Comparison, models: Sequence[Model]) -> Heatmap:
    prompts = len(models[0].prompts)
    different = ~np.eye(prompts, dtype=bool)
    means = [
        [recorded.by_prompt(block, prompts)[different].mean() for block in row]
        for row in _blocks(whole, len(models))
    ]
    names = [model.name for model in models]
    return Heatmap(METHODS[method].title, means, names, names)


def _spread_figure(models: Sequence[Model], spreads: Mapping[tuple[str, str], _Spread]) -> Figure:
    millions = np.array([model.parameters / 1e6 for model in models])
    plots: list[Plot] = []
    for (method, analysis), spread in spreads.items():
        if method == WEIGHTED and len(plots) < 3:
            points = np.c_[millions, [estimate.value for estimate in spread.models]]
            series = [
                Series("Same family", points[rows], "dashed", neutral=True)
                for rows in recorded.families(models).values()
            ]
            series += [
                Series(model.name, point[None], errors=[estimate.margin])
                for model, point, estimate in zip(models, points, spread.models, strict=True)
            ]
            axes = ("Parameters (millions)", "Spread")
            plots.append(Plot(analysis.capitalize(), series, axes, log="x"))
    return Figure(
        "Spread against size",
        "A model's spread is the mean distance between its runs of different prompts, with a 95% "
        "interval. Principal components give all models one width. A trend that survives "
        "shuffling the tokens is not about dynamics.",
        plots,
    )


def _model_table(
    models: Sequence[Model], spreads: Mapping[tuple[str, str], _Spread], narrow: str
) -> Table:
    shown = {
        "Spread": (WEIGHTED, _AS_RECORDED),
        f"Spread, {narrow}": (WEIGHTED, narrow),
        "Spread, Algorithm 1": ("koopstd", _AS_RECORDED),
    }
    return Table(
        "Models",
        {
            "Model": [model.name for model in models],
            "Parameters": [model.parameters for model in models],
            "Width": [model.width for model in models],
            "Effective width": [recorded.effective_width(model) for model in models],
            **{title: [own.value for own in spreads[key].models] for title, key in shown.items()},
        },
        "The effective width is the participation ratio of a run's variance, as a median.",
    )


def _trend_table(spreads: Mapping[tuple[str, str], _Spread]) -> Table:
    rows = [
        (METHODS[method].title, analysis, family, trend.value, trend.margin, trend.p_value)
        for (method, analysis), spread in spreads.items()
        for family, trend in spread.trends.items()
    ]
    headings = ("Method", "Analysis", "Models", "Change", "Margin (95%)", "p")
    return Table(
        "Trends",
        dict(zip(headings, zip(*rows, strict=True), strict=True)),
        "The change in spread for each doubling of parameters; the paper's claim is that it is "
        "negative. Errors come from leaving out one prompt at a time. No p-value is adjusted.",
    )


# fmt: off
STUDY = Study(
    "Language models",
    "Do the hidden dynamics of larger language models vary less from prompt to prompt?",
    "Zhang et al. (2025), section 4.4 and appendix C.6",
    table(
        Setting("prompts", "Prompts", int, 10,
                "Prompts to draw, as far as the recording has them.", low=3, high=1000, slider=75),
        Setting("seeds", "Runs of each prompt", int, 5,
                "As far as the recording has them.", low=1, high=100, slider=5),
        replace(SETTINGS["window"], default=16, high=10_000, slider=64, when=None),
        replace(SETTINGS["rank"], default=10, high=1000, slider=40),
        Setting("width", "Common width", int, 10,
                "Principal components that each run keeps, in the check on width.",
                low=1, high=100_000, slider=64),
        Setting("recording", "Recording", str, None,
                "The folder that koopscope record language wrote. By default, the shipped one."),
        SEED,
    ),
    compute,
    quick={"prompts": 4, "seeds": 1},
    full={"prompts": 75},
    samples=("language",),
)
# fmt: on
