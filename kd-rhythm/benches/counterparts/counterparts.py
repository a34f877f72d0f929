"""The scikit-learn and SciPy half of the benchmark in main.rs.

Each line of standard input asks for one model to be trained and scored. The answer is the median
processor time in seconds, which leaves out Python's start, the imports and reading the samples.
"""

import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.covariance import ShrunkCovariance
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    PowerTransformer,
    RobustScaler,
    StandardScaler,
    minmax_scale,
    normalize,
)
from sklearn.svm import OneClassSVM

Array = NDArray[np.float64]


@dataclass
class Samples:
    """Times in seconds, one sample per row."""

    holds: Array
    intervals: Array

    @classmethod
    def read(cls, rhythms: list[dict[str, list[float]]]) -> "Samples":
        return cls(*(np.array([r[kind] for r in rhythms]) for kind in ("holds", "intervals")))

    def up_downs(self) -> Array:
        return self.intervals - self.holds[:, :-1]

    def independent(self) -> Array:
        return np.hstack([self.holds, self.intervals])

    def benchmark(self) -> Array:
        return np.hstack([self.holds, self.intervals, self.up_downs()])

    def all_five(self) -> Array:
        total = self.intervals.sum(1, keepdims=True) + self.holds[:, -1:]
        return np.hstack([self.benchmark(), self.up_downs() + self.holds[:, 1:], total])


def manhattan(train: Samples, test: Samples) -> Any:
    own = train.benchmark()
    mean = own.mean(0, keepdims=True)
    return cdist(test.benchmark(), mean, "cityblock", w=1 / abs(own - mean).mean(0))


def z_scores(train: Samples, test: Samples) -> Any:
    return abs(StandardScaler().fit(train.benchmark()).transform(test.benchmark()))


def stouffer(train: Samples, test: Samples) -> Any:
    z = z_scores(train, test)
    return z.sum(1) / np.sqrt(z.shape[1])


def sd_bound(train: Samples, test: Samples) -> Any:
    return z_scores(train, test).max(1)


def gaussian(train: Samples, test: Samples) -> Any:
    own, other = (
        np.hstack([x / x.mean(1, keepdims=True) for x in (s.holds, s.intervals)])
        for s in (train, test)
    )
    return (norm.pdf((other - own.mean(0)) / own.std(0)) * np.sqrt(2 * np.pi)).mean(1)


def dissimilarity(train: Samples, test: Samples) -> Any:
    own, other = (normalize(np.hstack([s.intervals, s.up_downs()])) for s in (train, test))
    weights = 10 - minmax_scale(own.std(0, ddof=1))
    return cdist(other, own.mean(0, keepdims=True), w=weights**2)


def ellipsoid(train: Samples, test: Samples) -> Any:
    """Less work than ours: one λ at a time, and no outliers removed."""
    box_cox = PowerTransformer("box-cox")
    covariance = ShrunkCovariance().fit(box_cox.fit_transform(train.independent()))
    return covariance.mahalanobis(box_cox.transform(test.independent()))


def svm(train: Samples, test: Samples) -> Any:
    model = make_pipeline(StandardScaler(), OneClassSVM(gamma="auto", nu=0.5))
    return model.fit(train.benchmark()).score_samples(test.benchmark())


def isolation_forest(train: Samples, test: Samples) -> Any:
    return IsolationForest(random_state=0).fit(train.benchmark()).score_samples(test.benchmark())


def autoencoder(train: Samples, test: Samples) -> Any:
    scale = MinMaxScaler()
    own, other = scale.fit_transform(train.independent()), scale.transform(test.independent())
    widths = [min(own.shape[1], 36) * ninths // 9 for ninths in (8, 6, 8)]
    model = MLPRegressor(
        hidden_layer_sizes=widths, batch_size=16, max_iter=25, n_iter_no_change=25, random_state=0
    )
    return abs(model.fit(own, own).predict(other) - other).sum(1)


def network(train: Samples, test: Samples) -> Any:
    """The same shape and amount of training as ours, with plain noise for the strangers."""
    rng = np.random.default_rng(0)
    scale = RobustScaler()
    own = scale.fit_transform(train.all_five())
    noise = rng.standard_normal((512, own.shape[1]))
    z = np.vstack([rng.choice(own, 256) + 0.3 * noise[:256], 4 * noise[256:]])
    outputs = np.r_[np.zeros(256, int), rng.integers(1, 10, 256)]
    model = make_pipeline(
        PCA(24), MLPClassifier([70], "logistic", batch_size=32, max_iter=4, random_state=0)
    )
    model.fit(np.log1p(z**2 / 2.5), outputs)
    return model.predict_proba(np.log1p(scale.transform(test.all_five()) ** 2 / 2.5))[:, 0]


COUNTERPARTS: dict[str, Callable[[Samples, Samples], Any]] = {
    "autoencoder": autoencoder,
    "dissimilarity": dissimilarity,
    "ellipsoid": ellipsoid,
    "gaussian": gaussian,
    "isolation-forest": isolation_forest,
    "manhattan": manhattan,
    "network": network,
    "sd-bound": sd_bound,
    "stouffer": stouffer,
    "svm": svm,
}


def median_seconds(request: dict[str, Any]) -> float:
    counterpart = COUNTERPARTS[request["model"]]
    train, test = Samples.read(request["train"]), Samples.read(request["test"])
    times: list[float] = []
    while len(times) < 3 or sum(times) < request["seconds"]:
        start = time.process_time()
        counterpart(train, test)
        times.append(time.process_time() - start)
    return statistics.median(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    for line in sys.stdin:
        print(median_seconds(json.loads(line)), flush=True)
