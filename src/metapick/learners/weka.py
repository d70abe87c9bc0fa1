"""Any Weka classifier as a scikit-learn estimator."""

import shlex
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from metapick.errors import InputError
from metapick.learners.weka_jars import ONE_AT_A_TIME, Weka, find_jar, load_weka


class WekaClassifier(ClassifierMixin, BaseEstimator):
    """A Weka classifier, run in this process through JPype.

    `options` are as on Weka's command line. `cfs` puts Weka's own CFS in front. X is a matrix of numbers
    with NaN for missing values; `levels` gives each column's number of categories, coded from 0, or 0 for
    a numeric column. `jar` is the path of weka.jar, by default the first installed one that has the class.

    >>> WekaClassifier("weka.classifiers.trees.J48", "-C 0.1 -M 10", cfs=True)  # doctest: +SKIP
    """

    def __init__(
        self,
        classname: str = "weka.classifiers.trees.J48",
        options: str | Sequence[str] = "",
        cfs: bool = False,
        levels: Sequence[int] | None = None,
        jar: str | None = None,
    ) -> None:
        self.classname = classname
        self.options = options
        self.cfs = cfs
        self.levels = levels
        self.jar = jar

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        weka = self.weka()
        rows, self.classes_ = self._labelled(X, y)
        weights = _checked_weights(sample_weight, len(rows))
        self.class_prior_ = np.bincount(rows[:, -1].astype(int), weights)
        self.class_prior_ = self.class_prior_ / self.class_prior_.sum()
        with weka.explaining(self.classname):
            classifier = self.unfitted(weka)
            if self.cfs:
                inner, classifier = classifier, weka["weka.classifiers.meta.AttributeSelectedClassifier"]()
                classifier.setClassifier(inner)
            data = weka.instances(rows, self._all_levels(self.classes_), weights)
            if weights is not None and not isinstance(classifier, weka["weka.core.WeightedInstancesHandler"]):
                data = data.resampleWithWeights(weka["java.util.Random"](1))
            classifier.buildClassifier(data)
        self._classifier, self.weka_version_ = classifier, weka.version
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "weka_version_")
        X = self._features(validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan"))
        weka = self.weka(self.weka_version_)
        with ONE_AT_A_TIME, weka.explaining(self.classname):
            if isinstance(self._classifier, bytes):
                self._classifier = weka.from_bytes(self._classifier)
            data = weka.instances(np.c_[X, np.full(len(X), np.nan)], self._all_levels(self.classes_))
            distribution, instance = self._classifier.distributionForInstance, data.instance
            shares = np.array([memoryview(distribution(instance(at))).tolist() for at in range(len(X))])
        shares = np.nan_to_num(shares[:, : len(self.classes_)])
        shares[shares.sum(axis=1) <= 0] = self.class_prior_  # Weka's way to say that it cannot tell
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def weka(self, version: str = "") -> Weka:
        with ONE_AT_A_TIME:
            return load_weka(find_jar(self.classname, version, self.jar))

    def unfitted(self, weka: Weka) -> Any:
        """The Java classifier with its options, without CFS."""
        options = shlex.split(self.options) if isinstance(self.options, str) else list(map(str, self.options))
        return weka["weka.core.Utils"].forName(
            weka["weka.classifiers.Classifier"].class_, self.classname, options
        )

    def dataset(self, weka: Weka, X: Any, y: Any) -> Any:
        """Labelled rows as this classifier reads them."""
        rows, classes = self._labelled(X, y)
        return weka.instances(rows, self._all_levels(classes))

    def _labelled(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        if self.levels is not None and len(self.levels) != X.shape[1]:
            raise InputError(f"levels has {len(self.levels)} entries, but X has {X.shape[1]} columns.")
        classes, codes = np.unique(y, return_inverse=True)
        known = self._features(X)
        if (strange := np.flatnonzero((np.isnan(known) > np.isnan(X)).any(axis=0))).size:
            raise InputError(f"Column {strange[0]} must hold category codes from 0 to its levels less one.")
        return np.c_[known, codes], classes

    def _features(self, X: np.ndarray) -> np.ndarray:
        """A category code that is out of range counts as missing."""
        if self.levels is None:
            return X
        levels = np.asarray(self.levels)
        return np.where((levels > 0) & ((X < 0) | (levels <= X) | (X % 1 != 0)), np.nan, X)

    def _all_levels(self, classes: np.ndarray) -> list[int]:
        levels = [0] * self.n_features_in_ if self.levels is None else self.levels
        return [*map(int, levels), max(len(classes), 2)]  # Weka refuses a class with one value

    def __getstate__(self) -> dict[str, Any]:
        """The model travels as bytes, and Java starts only when it next predicts."""
        state = dict(super().__getstate__())
        if not isinstance(state.get("_classifier", b""), bytes):
            weka = self.weka(self.weka_version_)
            with weka.explaining(self.classname):
                state["_classifier"] = weka.to_bytes(self._classifier)
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _checked_weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (rows,) or not (np.isfinite(weights).all() and weights.min() >= 0 < weights.max()):
        raise InputError(f"sample_weight must be {rows} finite numbers, none negative and not all zero.")
    return weights
