"""Mamba networks under six curricula (Guilhot et al. 2024, Table 2 and appendix 6.6)."""

from koopcore import table
from koopcore.typing import Settings
from koopstudies._benchmarks import PUBLISHED_METRICS, TITLES
from koopstudies._cohort_study import ALL, FULL_SIZE, QUICK, SETTINGS, Analysis, Source
from koopstudies._cohorts import FROZEN, FULL, PARTIAL, UNFROZEN, UNTRAINED
from koopstudies._outcome import Outcome
from koopstudies._study import Context, Study

SOURCE = Source(
    "mamba",
    "64 configurations trained for 20 hours on 8 GPUs",
    learnt=0.99,
    p_values={  # Table 10
        (ALL, "dsa"): (0.75, 2.7e-16, 6.2e-4, 0.40),
        (ALL, "cka"): (1.3e-26, 4.8e-31, 6.4e-7, 0.22),
        (ALL, "procrustes"): (2.1e-26, 4.7e-34, 6.7e-6, 0.45),
    },
    to_master={},
    accuracy_fits={},
    baselines=(FULL, UNTRAINED),
)


def compute(settings: Settings, context: Context) -> Outcome:
    found = Analysis(SOURCE, lambda about: about["architecture"] == "mamba", settings, context)
    claims = []
    for method in PUBLISHED_METRICS:
        alike = (UNTRAINED, UNFROZEN) if method == "dsa" else (UNFROZEN,)
        for group in (UNTRAINED, FROZEN, PARTIAL, UNFROZEN):
            verb = "does not differ" if group in alike else "differs"
            statement = f"By {TITLES[method]}, {group} {verb} from Full."
            claims.append(found.group_claim(statement, method, [group]))
    return found.outcome(claims)


STUDY = Study(
    "Mamba",
    "Does training change the dynamics of a state-space model, or use them as a reservoir?",
    "Guilhot et al. (2024), appendix 6.6",
    table(*SETTINGS),
    compute,
    quick=QUICK,
    full=FULL_SIZE,
    samples=("mamba",),
)
