from ._classify import Classification as Classification, classify as classify
from ._estimator import KoopmanClassifier as KoopmanClassifier
from ._timeline import Timeline as Timeline, timeline as timeline
