"""Leaky RNNs and GRUs under six curricula (Guilhot et al. 2024, appendices 6.3 to 6.6)."""

from koopcore import Setting, table
from koopcore.typing import Settings
from koopstudies._cohort_statistics import contrast
from koopstudies._cohort_study import (
    ALL,
    FULL_SIZE,
    QUICK,
    SETTINGS,
    TESTED,
    Analysis,
    Source,
    evidence,
    together,
)
from koopstudies._cohorts import FROZEN, FULL, MASTER, PARTIAL, UNFROZEN, UNTRAINED
from koopstudies._outcome import UNDECIDED, Claim, Outcome
from koopstudies._study import Context, Study

SOURCE = Source(
    "curriculum",
    "72 configurations trained for 48 hours on 8 GPUs",
    learnt=0.91,
    p_values={  # Tables 5, 8 and 9
        (ALL, "dsa"): (2.5e-10, 3.2e-4, 0.016, 0.15),
        (ALL, "cka"): (0.92, 0.92, 0.92, 0.96),
        (ALL, "procrustes"): (0.71, 0.93, 0.87, 0.93),
        ("gru", "dsa"): (2.2e-7, 3.4e-3, 0.046, None),
        ("gru", "cka"): (0.96, 0.96, 0.96, 0.96),
        ("gru", "procrustes"): (0.89, 0.89, 0.89, 0.89),
        ("rnn", "dsa"): (3.7e-4, 2.0e-4, 0.22, 0.63),
        ("rnn", "cka"): (0.24, 0.15, 0.99, 0.82),
        ("rnn", "procrustes"): (0.16, 0.55, 0.97, 0.67),
    },
    to_master={UNTRAINED: 0.60, FROZEN: 0.43, PARTIAL: 0.34, FULL: 0.27, UNFROZEN: 0.31},
    accuracy_fits={"dsa": (0.22, 0.13), "cka": (-0.08, 0.013), "procrustes": (-0.05, 0.012)},
)


def compute(settings: Settings, context: Context) -> Outcome:
    def wanted(about: Settings) -> bool:
        return (
            about["architecture"] != "mamba"
            and settings["architecture"] in ("all", about["architecture"])
            and settings["activation"] in ("all", about["variant"])
        )

    found = Analysis(SOURCE, wanted, settings, context)
    accuracy, tasks = found.on_accuracy, found.on_shared_tasks
    further = "By DSA, {} networks are further from Master than Full ones are."
    same = "By {}, no group differs from Full in its dissimilarity to Master."
    claims = [
        *(found.group_claim(further.format(group), "dsa", [group]) for group in TESTED[:3]),
        found.group_claim("By DSA, Full & unfrozen does not differ from Full.", "dsa", [UNFROZEN]),
        found.group_claim(same.format("CKA"), "cka", TESTED),
        found.group_claim(same.format("Procrustes"), "procrustes", TESTED),
        _order_claim(found),
        found.slope_claim("DSA rises with the difference in accuracy.", accuracy, ["dsa"], 1),
        found.slope_claim(
            "CKA and Procrustes fall with the difference in accuracy.",
            accuracy,
            ["cka", "procrustes"],
            -1,
        ),
        found.slope_claim("DSA falls as more pretraining is shared.", tasks, ["dsa"], -1),
        found.slope_claim(
            "CKA and Procrustes also fall, in part, as more pretraining is shared.",
            tasks,
            ["cka", "procrustes"],
            -1,
        ),
    ]
    return found.outcome(claims)


def _order_claim(found: Analysis) -> Claim:
    steps = {
        f"{far} less {near}": contrast(
            found.measured["dsa"], far, near, FULL, found.settings["seed"]
        )
        for near, far in ((MASTER, PARTIAL), (PARTIAL, UNTRAINED))
    }
    return Claim(
        "By DSA, Full is nearest to Master, then to Partial, then to Untrained.",
        together(
            [own.differs(found.as_published("dsa")) if own else UNDECIDED for own in steps.values()]
        ),
        " ".join(evidence(*step) for step in steps.items()),
    )


# fmt: off
STUDY = Study(
    "Task curricula",
    "Does a metric see that networks taught a task's parts end up like those taught the whole?",
    "Guilhot et al. (2024), appendices 6.3 to 6.6",
    table(
        Setting("architecture", "Architecture", str, "all", "The leaky RNN, the leaky GRU or both.",
                choices=("all", "rnn", "gru")),
        Setting("activation", "Activation", str, "all", "One of those that were recorded, or all.",
                choices=("all", "relu", "softplus", "tanh")),
        *SETTINGS,
    ),
    compute,
    quick={"architecture": "rnn", "activation": "relu", **QUICK},
    full=FULL_SIZE,
    samples=("curriculum",),
)
# fmt: on
