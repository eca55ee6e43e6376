"""The table of lessons: each one's words, sliders, experiment and pictures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from koopui.figures import lessons_comparing, lessons_fitting
from koopui.lessons import comparing, fitting, tuning
from koopui.lessons.common import Slider


@dataclass(frozen=True)
class Picture:
    draw: Callable[[Any], go.Figure | str]
    """From the experiment's result to a figure, or to an SVG."""
    width: int
    """Relative to the lesson's other pictures."""
    alt: str


@dataclass(frozen=True)
class Lesson:
    title: str
    question: str
    setup: str
    sliders: Mapping[str, Slider]
    run: Callable[..., Any]
    """From the sliders' values to a result that has `readings`."""
    pictures: tuple[Picture, ...]
    attempt: str
    moral: str


LESSONS = {
    "eigenvalue": Lesson(
        "Eigenvalues",
        "What does an eigenvalue mean?",
        "At each sample, 20 times a second, the state is multiplied by one complex number, **λ**.",
        fitting.EIGENVALUE,
        fitting.eigenvalue,
        (
            Picture(
                lessons_fitting.ringing_plane,
                2,
                "The eigenvalue and its powers in the complex plane",
            ),
            Picture(lessons_fitting.ringing_signal, 3, "The signal that this eigenvalue makes"),
        ),
        "Raise the angle, and the signal speeds up. Then take the modulus through 1, where λ "
        "crosses the unit circle.",
        "The angle of λ is a frequency, and its modulus is a decay: a mode dies inside the circle, "
        "lasts on it and grows outside it. A real signal also has the mirror image of λ. A "
        "spectrum is a list of such numbers, found from the samples alone.",
    ),
    "delays": Lesson(
        "Delays",
        "Can one sensor reveal a hidden state?",
        "Two masses on springs have four state variables. We record **one**: the first's position.",
        fitting.DELAYS,
        fitting.delays,
        (
            Picture(
                lessons_fitting.hidden_motion, 3, "The seen mass, and the hidden one as recovered"
            ),
            Picture(lessons_fitting.hidden_plane, 2, "The true and the fitted eigenvalues"),
        ),
        "Step the delays from 1 to 4. Then add noise, and see how many it takes to repair the fit.",
        "The hidden mass pulls on the seen one, so it leaves its mark on the sensor's recent past. "
        "Four samples fix four variables exactly, and more average the noise away. The blue curve "
        "is the best weighted sum of a frame; the eigenvalues come from the sensor alone.",
    ),
    "aliasing": Lesson(
        "Window, hop and aliasing",
        "What do the window and the hop decide?",
        "Two tones at **7 and 8 Hz**, in noise, are sampled at 100 Hz and cut into frames.",
        fitting.ALIASING,
        fitting.aliasing,
        (
            Picture(lessons_fitting.frames, 1, "The signal and its first frames"),
            Picture(
                lessons_fitting.folding, 1, "The true, the folded and the reported frequencies"
            ),
        ),
        "Shorten the window until the tones merge, and put it back. Then try hops above six.",
        "The window decides how close two tones can be and still be told apart in noise. The hop "
        "decides how often the fit looks: above rate / (2 × hop), λ is that of a slower tone. The "
        "frequency is then read within a frame, but distances use the folded λ.",
    ),
    "spurious": Lesson(
        "Spurious modes",
        "Which of the fitted modes are real?",
        "Two tones in noise have **four** eigenvalues. A fit returns as many as you ask for.",
        fitting.SPURIOUS,
        fitting.spurious,
        (
            Picture(lessons_fitting.crowd_plane, 2, "Genuine and spurious eigenvalues"),
            Picture(lessons_fitting.crowd_residuals, 3, "The residual of each mode"),
        ),
        "Raise the rank from 4, and see where new modes land. Then add noise, and watch the gap.",
        "The spare modes fit the noise. With weighted KoopSTD they crowd near the unit circle as "
        "real ones do. A residual is a mode's error in predicting its own next step, so it needs "
        "no true answer, and here it parts the two kinds. Look for the gap.",
    ),
    "bias": Lesson(
        "Noise and decay",
        "Why does noise make a mode seem to fade faster?",
        "A mode at 2 Hz is kicked at random. The sensors add **noise of their own**.",
        fitting.BIAS,
        fitting.bias,
        (
            Picture(lessons_fitting.bias_memory, 3, "The signal's correlation at each lag"),
            Picture(lessons_fitting.bias_plane, 2, "The true and the fitted eigenvalues"),
        ),
        "Take the noise to 0, and both fits agree. Then raise it, and watch the first step drop.",
        "Sensor noise is gone one sample later, so the correlation drops at the first lag and "
        "then falls at the true rate. A one-step fit takes that drop for decay, however long the "
        "record. A fit from the past to the future uses only later lags, and is right.",
    ),
    "transport": Lesson(
        "Transport",
        "How far apart are two spectra?",
        "Each eigenvalue is a pile of **weight**. The distance is the least work that turns A's "
        "piles into B's.",
        comparing.TRANSPORT,
        comparing.transport,
        (
            Picture(
                lessons_comparing.carrying, 3, "The weight that moves from A's eigenvalues to B's"
            ),
            Picture(lessons_comparing.carrying_cost, 2, "The distance as B's fast tone changes"),
        ),
        "Set the share to 0.5 and bring the tone to 5 Hz. Then change only the share.",
        "Each arrow costs its weight times its length, and the costs add up to the Wasserstein "
        "distance. It grows gradually as a mode moves or gains power, and needs no pairing of "
        "modes in advance. Only the upper half plane is drawn, since the lower mirrors it.",
    ),
    "shape": Lesson(
        "Geometry is not dynamics",
        "Which is more like A: B or C?",
        "**B** runs along A's path at another speed. **C** is A's own motion, seen through other "
        "sensors.",
        comparing.SHAPE,
        comparing.shape,
        (
            Picture(lessons_comparing.trio_motion, 5, "A dot travels each of the three orbits"),
            Picture(lessons_comparing.trio_plane, 3, "The eigenvalues of the three systems"),
        ),
        "Set the speed to 1 and the sensors to 0. Then move one at a time: which distance stays 0?",
        "By shape (Procrustes, between the outlines) B is A's twin. By dynamics C is. Shape "
        "depends on how a system is observed, and two brains or two networks are never observed "
        "alike. Eigenvalues belong to the rule that moves the state, so C's stay inside A's rings.",
    ),
    "invariance": Lesson(
        "What is invariant",
        "Which changes does the distance ignore?",
        "A recording, with one tone on x and another on y, is compared with a **changed copy**.",
        comparing.INVARIANCE,
        comparing.invariance,
        (
            Picture(lessons_comparing.changed_path, 1, "The original path and the changed one"),
            Picture(lessons_comparing.changed_plane, 1, "The eigenvalues of both"),
            Picture(
                lessons_comparing.changed_distances, 1, "The distance after each kind of change"
            ),
        ),
        "Go through the changes from left to right. Watch whether the dots move, grow or multiply.",
        "Units, offsets, rotations and the starting time change nothing. Stretching one channel "
        "keeps the eigenvalues but shifts their weights, so give channels comparable units. A "
        "bent (nonlinear) sensor adds a harmonic. A change of speed is other dynamics.",
    ),
    "tuning": Lesson(
        "Tuning fools you",
        "Can tuning find groups that do not exist?",
        "All recordings come from **one** system, and a coin labels them. We score each by its "
        "nearest neighbour's label.",
        tuning.TUNING,
        tuning.tuning,
        (
            Picture(lessons_comparing.one_study, 1, "The accuracy of each setting in one study"),
            Picture(
                lessons_comparing.many_studies,
                1,
                "The best accuracy against that on new recordings",
            ),
        ),
        "Go from one setting to twenty. Then see how much a larger study helps.",
        "Each setting scores 50% plus luck, and the best of many is the luckiest. The luck does "
        "not carry over to new recordings. Choose settings without the labels, or report the "
        "score on recordings that had no part in the choice.",
    ),
}
