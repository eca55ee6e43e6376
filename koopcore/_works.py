"""The works that the methods' prose cites."""

from typing import NamedTuple


class Work(NamedTuple):
    citation: str
    """By author and year."""
    reference: str


WORKS = {
    "Arun": Work(
        "Arun and Kung 1990",
        "Arun, K. S. and Kung, S. Y. (1990). Balanced approximation of stochastic systems. SIAM "
        "Journal on Matrix Analysis and Applications 11(1), 42–68.",
    ),
    "Colbrook": Work(
        "Colbrook and Townsend 2024",
        "Colbrook, M. J. and Townsend, A. (2024). Rigorous data-driven computation of spectral "
        "properties of Koopman operators for dynamical systems. Communications on Pure and "
        "Applied Mathematics 77(1), 221–283.",
    ),
    "Flamary": Work(
        "Flamary et al. 2021",
        "Flamary, R. et al. (2021). POT: Python Optimal Transport. Journal of Machine Learning "
        "Research 22(78), 1–8.",
    ),
    "Kornblith": Work(
        "Kornblith et al. 2019",
        "Kornblith, S., Norouzi, M., Lee, H. and Hinton, G. (2019). Similarity of neural network "
        "representations revisited. International Conference on Machine Learning, 3519–3529.",
    ),
    "Ostrow": Work(
        "Ostrow et al. 2023",
        "Ostrow, M., Eisen, A., Kozachkov, L. and Fiete, I. (2023). Beyond geometry: Comparing "
        "the temporal structure of computation in neural circuits with dynamical similarity "
        "analysis. Advances in Neural Information Processing Systems 36.",
    ),
    "Williams": Work(
        "Williams et al. 2021",
        "Williams, A. H., Kunz, E., Kornblith, S. and Linderman, S. (2021). Generalized shape "
        "metrics on neural representations. Advances in Neural Information Processing Systems 34,"
        " 4738–4750.",
    ),
    "Zhang": Work(
        "Zhang et al. 2025",
        "Zhang, S., Ye, Z., Yan, Y., Song, Z., Wu, Y. and Wu, J. (2025). KoopSTD: Reliable "
        "similarity analysis between dynamical systems via approximating Koopman spectrum with "
        "timescale decoupling. International Conference on Machine Learning, PMLR 267.",
    ),
}
