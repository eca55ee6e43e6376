from . import style as style
from ._ablation import (
    ablation as ablation,
    ablation_cell as ablation_cell,
    methods as methods,
    noise as noise,
)
from ._bifurcation import bifurcation as bifurcation
from ._comparison import (
    cell_size as cell_size,
    dendrogram as dendrogram,
    heatmap as heatmap,
    mds as mds,
    silhouette as silhouette,
    within_between as within_between,
)
from ._evidence import (
    by_group as by_group,
    contrasts as contrasts,
    interval as interval,
    mode_clouds as mode_clouds,
    ratios as ratios,
    self_check as self_check,
    shuffles as shuffles,
    spreads as spreads,
    surrogate_distances as surrogate_distances,
    weight_by_frequency as weight_by_frequency,
    with_surrogate as with_surrogate,
)
from ._labels import (
    association as association,
    channel_ratios as channel_ratios,
    differences as differences,
    grid as grid,
    tracks as tracks,
)
from ._modes import (
    mode_shape as mode_shape,
    model_spectrum as model_spectrum,
    modes as modes,
    over_data as over_data,
    stabilisation as stabilisation,
)
from ._monitoring import classification as classification, timeline as timeline
from ._orbits import first_channels as first_channels, orbits as orbits
from ._palette import Palette as Palette
from ._plane import plane as plane
from ._print import COLUMN_MM as COLUMN_MM, render as render, save as save
from ._recording import MOST_UNITS as MOST_UNITS, recording as recording
from ._signals import (
    MOST_CHANNELS as MOST_CHANNELS,
    PORTRAIT_STEPS as PORTRAIT_STEPS,
    mode_channels as mode_channels,
    mode_course as mode_course,
    portrait as portrait,
    spectrogram as spectrogram,
    traces as traces,
)
from ._spectra import (
    Drawn as Drawn,
    Extent as Extent,
    eigenvalues as eigenvalues,
    extent as extent,
    frequency_decay as frequency_decay,
    pseudospectrum as pseudospectrum,
    residuals as residuals,
    singular_values as singular_values,
    transport as transport,
)
from ._sweeps import SweepChart as SweepChart, sweep as sweep
from ._thin import block_means as block_means, keep_peaks as keep_peaks
