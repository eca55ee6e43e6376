"""The works that methods and results cite."""

from typing import NamedTuple


class Work(NamedTuple):
    citation: str
    """By author and year."""
    reference: str


WORKS = {
    "Anderson2001": Work(
        "Anderson 2001",
        "Anderson, M. J. (2001). A new method for non-parametric multivariate analysis of "
        "variance. Austral Ecology 26, 32–46.",
    ),
    "Anderson2006": Work(
        "Anderson 2006",
        "Anderson, M. J. (2006). Distance-based tests for homogeneity of multivariate "
        "dispersions. Biometrics 62, 245–253.",
    ),
    "Arun": Work(
        "Arun and Kung 1990",
        "Arun, K. S. and Kung, S. Y. (1990). Balanced approximation of stochastic systems. SIAM "
        "Journal on Matrix Analysis and Applications 11(1), 42–68.",
    ),
    "Benjamini": Work(
        "Benjamini and Hochberg 1995",
        "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate: a practical "
        "and powerful approach to multiple testing. Journal of the Royal Statistical Society B "
        "57, 289–300.",
    ),
    "Carlstein": Work(
        "Carlstein 1986",
        "Carlstein, E. (1986). The use of subseries values for estimating the variance of a "
        "general statistic from a stationary sequence. The Annals of Statistics 14, 1171–1179.",
    ),
    "Colbrook": Work(
        "Colbrook and Townsend 2024",
        "Colbrook, M. J. and Townsend, A. (2024). Rigorous data-driven computation of spectral "
        "properties of Koopman operators for dynamical systems. Communications on Pure and "
        "Applied Mathematics 77(1), 221–283.",
    ),
    "Draper": Work(
        "Draper and Stoneman 1966",
        "Draper, N. R. and Stoneman, D. M. (1966). Testing for the inclusion of variables in "
        "linear regression by a randomisation technique. Technometrics 8, 695–699.",
    ),
    "Efron": Work(
        "Efron 1979",
        "Efron, B. (1979). Bootstrap methods: another look at the jackknife. The Annals of "
        "Statistics 7, 1–26.",
    ),
    "Flamary": Work(
        "Flamary et al. 2021",
        "Flamary, R. et al. (2021). POT: Python Optimal Transport. Journal of Machine Learning "
        "Research 22(78), 1–8.",
    ),
    "Guilhot": Work(
        "Guilhot et al. 2024",
        "Guilhot, Q., Wojcik, M., Achterberg, J. and Costa, R. P. (2024). Dynamical similarity "
        "analysis can identify compositional dynamics developing in RNNs. arXiv:2410.24070.",
    ),
    "Holm": Work(
        "Holm 1979",
        "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
        "Journal of Statistics 6, 65–70.",
    ),
    "Kornblith": Work(
        "Kornblith et al. 2019",
        "Kornblith, S., Norouzi, M., Lee, H. and Hinton, G. (2019). Similarity of neural network "
        "representations revisited. International Conference on Machine Learning, 3519–3529.",
    ),
    "Korda": Work(
        "Korda et al. 2020",
        "Korda, M., Putinar, M. and Mezić, I. (2020). Data-driven spectral analysis of the Koopman "
        "operator. Applied and Computational Harmonic Analysis 48(2), 599–629.",
    ),
    "Larimore": Work(
        "Larimore 1990",
        "Larimore, W. E. (1990). Canonical variate analysis in identification, filtering, and "
        "adaptive control. 29th IEEE Conference on Decision and Control, 596–604.",
    ),
    "McArdle": Work(
        "McArdle and Anderson 2001",
        "McArdle, B. H. and Anderson, M. J. (2001). Fitting multivariate models to community "
        "data: a comment on distance-based redundancy analysis. Ecology 82, 290–297.",
    ),
    "Nichols": Work(
        "Nichols and Holmes 2002",
        "Nichols, T. E. and Holmes, A. P. (2002). Nonparametric permutation tests for functional "
        "neuroimaging: a primer with examples. Human Brain Mapping 15, 1–25.",
    ),
    "Ostrow": Work(
        "Ostrow et al. 2023",
        "Ostrow, M., Eisen, A., Kozachkov, L. and Fiete, I. (2023). Beyond geometry: Comparing "
        "the temporal structure of computation in neural circuits with dynamical similarity "
        "analysis. Advances in Neural Information Processing Systems 36.",
    ),
    "Prichard": Work(
        "Prichard and Theiler 1994",
        "Prichard, D. and Theiler, J. (1994). Generating surrogate data for time series with "
        "several simultaneously measured variables. Physical Review Letters 73, 951–954.",
    ),
    "Rousseeuw": Work(
        "Rousseeuw 1987",
        "Rousseeuw, P. J. (1987). Silhouettes: a graphical aid to the interpretation and "
        "validation of cluster analysis. Journal of Computational and Applied Mathematics 20, "
        "53–65.",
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
