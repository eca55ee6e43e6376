"""The response to a fading second attractor, and the search for DSA's delays.

After Guilhot et al. (2024), appendices 6.1 and 6.2. Models 1 and 2 are attractor A with noise of
their own. Model 3 also holds a share of attractor B. Noise and share halve at each epoch.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from koopcore import DataError, Setting, System, table
from koopcore.simulate import SEED
from koopcore.tuning import Span, coarse_to_fine
from koopcore.typing import Floats, Settings
from koopstudies import _benchmarks as shared
from koopstudies._benchmarks import STEPS, TITLES, verdict
from koopstudies._outcome import Claim, Exhibit, Figure, Outcome, Plot, Series, Table
from koopstudies._paper import claim
from koopstudies._study import Context, Study

RHOS = (0.5, 5, 10, 15, 30, 40, 50)
SHARES = np.array([1, 0.5, 0.25])
_NOISE = 0.01
_PAIRS = [(a, (a + shift) % 7) for shift in (3, 4, 2, 5, 1, 6) for a in range(7)]
"""All 42 ordered pairs. The first seven use every attractor as A and as B, across kinds."""
_CONTRASTS = ("Models 1 and 2", "Models 2 and 3")
_PUBLISHED = (33, 6)
_AS_PUBLISHED = {"pairs": 42, "trials": 200, "delays": 33, "delay_interval": 6, "rank": 50}
_FULL_SEARCH = {"search_pairs": 42, "search_rank": 50, "search_points": 10, "trials": 200}

Families = Sequence[Sequence[Sequence[System]]]
"""For each A and each epoch: Model 1, Model 2, then a Model 3 for each B."""


@dataclass(frozen=True, eq=False)
class Response:
    """Dissimilarities as (2 contrasts, pairs, 3 epochs). Summaries have a value a contrast."""

    values: Floats

    @property
    def gap(self) -> Floats:
        """The mean fall from the first epoch to the last."""
        return np.asarray((self.values[..., 0] - self.values[..., -1]).mean(axis=1))

    @property
    def linearity(self) -> Floats:
        """The mean R² of each pair's line against the share. A flat response scores 0."""
        centred, shares = self.values - self.values.mean(-1, keepdims=True), SHARES - SHARES.mean()
        spread = np.maximum((centred**2).sum(axis=-1) * (shares @ shares), 1e-300)
        return np.asarray(((centred @ shares) ** 2 / spread).mean(axis=1))

    @property
    def score(self) -> float:
        return float(np.mean(self.gap * self.linearity))

    @property
    def noise_share(self) -> float:
        """What noise alone gives in the first epoch, over what the second attractor gives."""
        noise, second = self.values[..., 0].mean(axis=1)
        return float(noise / max(second, 1e-300))


def families(pairs: int, trials: int, seed: int) -> Families:
    """The models of the first `pairs` ordered pairs. None depends on how many are asked for."""
    random = np.random.default_rng(seed)
    attractors = [shared.attractor(rho, trials, random) for rho in RHOS]

    def model(number: int, a: int, b: int, epoch: int) -> System:
        noise = np.random.default_rng([seed, number, a, b, epoch]).normal(size=attractors[a].shape)
        second = attractors[b] - attractors[b][:, :1] if number == 3 else 0
        mixed = attractors[a] + SHARES[epoch] * (second + _NOISE * noise)
        name = f"Model {number}, ρ = {RHOS[a]:g}" + (f" and {RHOS[b]:g}" if number == 3 else "")
        name += f", epoch {epoch + 1}"
        return System(mixed, 1 / shared.DT, name, f"Model {number}", channels="xyz")

    return [
        [
            [model(1, a, a, epoch), model(2, a, a, epoch)]
            + [model(3, a, b, epoch) for first, b in _PAIRS[:pairs] if first == a]
            for epoch in range(len(SHARES))
        ]
        for a in range(min(pairs, len(RHOS)))
    ]


def respond(models: Families, method: str, settings: Settings, context: Context) -> Response:
    rows = []
    for done, family in enumerate(models):
        own = shared.during(context, TITLES[method], done, len(models))
        epochs = [
            own.compare([two], method, settings, [one, *threes]).distances[0]
            for one, two, *threes in family
        ]
        noise, *mixtures = np.transpose(epochs)
        rows += [(noise, mixture) for mixture in mixtures]
    return Response(np.swapaxes(rows, 0, 1))


def compute(settings: Settings, context: Context) -> Outcome:
    models = families(settings["pairs"], settings["trials"], settings["seed"])
    found = {m: respond(models, m, shared.method_settings(m, settings), context) for m in TITLES}
    tried, best = _search(settings, context)
    linear = max(found, key=lambda method: found[method].linearity[1])
    first = [system for epoch in models[0] for system in epoch[:3]]
    return Outcome(
        f"{TITLES[linear]} follows the fading attractor most linearly, with an R² of "
        f"{found[linear].linearity[1]:.2f}.",
        f"{settings['pairs']} of the source's 42 ordered pairs, with {settings['trials']} of its "
        f"200 trials. {shared.describe(settings)} The search scored {len(tried)} settings on "
        f"{settings['search_pairs']} of the pairs, at rank {settings['search_rank']}.",
        [_noise_claim(found, settings), *_search_claims(tried, best, settings)],
        [_table(found), *_search_tables(tried, best)],
        [_curves(found), _search_figure(tried, best)],
        [
            Exhibit(
                "Three models",
                "The first pair of attractors, through the three epochs.",
                first,
                "dsa",
                shared.method_settings("dsa", settings),
            )
        ],
        [
            shared.TUNING,
            "The source chose its delays by eye, from the gap and the linearity. The search here "
            "maximises their product, averaged over the two pairs of models. The appendix "
            "defines no measure of robustness to noise, so the noise share is Koopscope's.",
        ],
    )


Tried = Mapping[tuple[int, int], Response]


def _search(settings: Settings, context: Context) -> tuple[Tried, tuple[int, int]]:
    """The response at each setting that could be fitted, with the published one; and the best."""
    models = families(settings["search_pairs"], settings["trials"], settings["seed"])
    tried: dict[tuple[int, int], Response] = {}

    def objective(delays: int, interval: int) -> float | None:
        own = shared.during(context, "Search", len(tried), 3 * settings["search_points"] ** 2)
        given = {"delays": delays, "delay_interval": interval, "rank": settings["search_rank"]}
        try:
            tried[delays, interval] = respond(models, "dsa", given, own)
        except DataError:  # the frame leaves no pair of snapshots in a trial
            return None
        return tried[delays, interval].score

    spans = [Span(1, 100), Span(1, lambda delays: STEPS / delays)]
    delays, interval = coarse_to_fine(objective, spans, points=settings["search_points"]).best
    if _PUBLISHED not in tried:
        objective(*_PUBLISHED)
    return tried, (int(delays), int(interval))


def _noise_claim(found: Mapping[str, Response], settings: Settings) -> Claim:
    shares = {TITLES[method]: found[method].noise_share for method in shared.PUBLISHED_METRICS}
    return claim(
        "DSA is more robust to noise than CKA and Procrustes.",
        shares["DSA"] == min(shares.values()),
        _AS_PUBLISHED.items() <= settings.items(),
        "In the first epoch, noise alone gives this share of the dissimilarity that a second "
        f"attractor gives: {', '.join(f'{title} {share:.0%}' for title, share in shares.items())}.",
    )


def _search_claims(tried: Tried, best: tuple[int, int], settings: Settings) -> list[Claim]:
    from scipy.stats import spearmanr

    full = _FULL_SEARCH.items() <= settings.items()
    ours, theirs = tried[best].score, tried[_PUBLISHED].score
    gaps = [response.gap.mean() for response in tried.values()]
    rank = spearmanr(gaps, [response.linearity.mean() for response in tried.values()])
    falling = np.mean([response.gap[1] > 0 for response in tried.values()])
    return [
        claim(
            "The search leads to 33 delays at interval 6.",
            theirs >= ours - 0.05 * abs(ours),
            full,
            f"It chose {best[0]} at interval {best[1]}, which scores {ours:.3f}. The published "
            f"setting scores {theirs:.3f}; within 5% would count.",
        ),
        Claim(
            "Settings with a wide gap also respond linearly.",
            verdict(rank.statistic > 0 and rank.pvalue < shared.LEVEL, full),
            f"Spearman's ρ is {rank.statistic:.2f} over {len(tried)} settings "
            f"(p = {rank.pvalue:.2g}).",
        ),
        Claim(
            "DSA's settings change the size of its response, but not its kind.",
            verdict(bool(falling >= 0.9), full),
            f"Models 2 and 3 draw closer under {falling:.0%} of the settings; 90% would count.",
        ),
    ]


def _summaries(responses: Sequence[Response]) -> dict[str, list[float]]:
    return {
        f"{title}, {models}": [float(getattr(response, name)[row]) for response in responses]
        for row, models in enumerate(("1 and 2", "2 and 3"))
        for title, name in (("Gap", "gap"), ("R²", "linearity"))
    }


def _table(found: Mapping[str, Response]) -> Table:
    return Table(
        "Gap and linearity",
        {"Metric": [TITLES[method] for method in found]}
        | _summaries(list(found.values()))
        | {"Noise share": [response.noise_share for response in found.values()]},
        "The gap is the fall from the first epoch to the last, in each metric's own unit. R² is "
        "that of a line against the share. The noise share is the first epoch's dissimilarity of "
        "Models 1 and 2 over that of Models 2 and 3.",
    )


def _search_tables(tried: Tried, best: tuple[int, int]) -> list[Table]:
    def columns(points: Sequence[tuple[int, int]]) -> dict[str, list[float]]:
        return {
            "Delays": [delays for delays, _ in points],
            "Interval": [interval for _, interval in points],
            "Score": [tried[point].score for point in points],
            **_summaries([tried[point] for point in points]),
        }

    choices = {"Choice": ["Published", "This search"]} | columns([_PUBLISHED, best])
    return [
        Table("Search choice", choices, "Both at the search's own pairs and rank."),
        Table("Settings tried", columns(sorted(tried, key=lambda point: -tried[point].score))),
    ]


def _curves(found: Mapping[str, Response]) -> Figure:
    plots = [
        Plot(
            TITLES[method],
            [
                Series(name, np.c_[SHARES, values.mean(0)], "line+markers", values.std(0))
                for name, values in zip(_CONTRASTS, response.values, strict=True)
            ],
            ("Share of noise and of B", "Dissimilarity"),
        )
        for method, response in found.items()
    ]
    caption = (
        "Models 1 and 2 differ by noise alone; Model 3 also holds a second attractor, B. A ratio "
        "response is a straight line that falls to 0. Bars are one SD over pairs of attractors."
    )
    return Figure("Ratio response", caption, plots)


def _search_figure(tried: Tried, best: tuple[int, int]) -> Figure:
    sets = {"Tried": list(tried), "Published": [_PUBLISHED], "Chosen": [best]}
    views: dict[tuple[str, str], Callable[[tuple[int, int]], tuple[float, float]]] = {
        ("Delays", "Interval"): lambda point: point,
        ("Delays", "Score"): lambda point: (point[0], tried[point].score),
        ("Gap", "R²"): lambda point: (tried[point].gap.mean(), tried[point].linearity.mean()),
    }
    plots = [
        Plot(
            f"{axes[1]} against {axes[0].lower()}",
            [
                Series(
                    name,
                    [place(point) for point in points],
                    labels=[f"{delays} delays at interval {step}" for delays, step in points],
                    neutral=name == "Tried",
                )
                for name, points in sets.items()
            ],
            axes,
            log="y" if axes[1] == "Interval" else "",
        )
        for axes, place in views.items()
    ]
    return Figure("Search", "Each point is one of DSA's settings, narrowed twice.", plots)


# fmt: off
STUDY = Study(
    "Ratio response",
    "Does a metric fall in proportion as a second attractor fades from a noisy system?",
    "Guilhot et al. (2024), appendices 6.1 and 6.2",
    table(
        Setting("pairs", "Pairs", int, 42, "Ordered pairs of attractors.", low=1, high=42),
        shared.TRIALS, shared.DELAYS, shared.INTERVAL, shared.RANK, *shared.KOOPSTD,
        Setting("search_pairs", "Search: pairs", int, 2, "Pairs on which a setting is scored.",
                low=1, high=42),
        Setting("search_rank", "Search: rank", int, 10, "DSA's rank during the search.",
                low=1, high=100),
        Setting("search_points", "Search: values", int, 10,
                "Values of each setting in each of the three rounds.", low=3, high=20),
        SEED,
    ),
    compute,
    quick={"pairs": 7, "trials": 30, "rank": 10, "search_pairs": 1, "search_rank": 5,
           "search_points": 3},
    full=_FULL_SEARCH,
)
# fmt: on
