"""The groups of meta-features: which measures are taken on which subsets."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from metapick.metafeatures import kernels, pair_kernels, relations
from metapick.metafeatures.complexity import Complexity, bounded_sample, complexity
from metapick.metafeatures.relations import all_pairs, pairs_among, pairs_between
from metapick.metafeatures.variables import Variables, View

_SD, _MAX, _MIN = map(kernels.NUMERIC_MEASURES.index, ("sd", "max", "min"))


class Block(NamedTuple):
    """Values with a row per measure and a column per item; without `items`, one value per measure."""

    measures: tuple[str, ...]
    subset: str
    values: np.ndarray
    items: tuple[str, ...] | None = None
    """Columns, learners or pairs. Values beyond these names count only in the summaries."""
    dependent: bool = False
    """Whether the items are columns or their pairs, which differ among datasets and so are summarised."""


def _of_columns(measure: str, subset: str, values: np.ndarray, items: tuple[str, ...]) -> Block:
    return Block((measure,), subset, values, items, dependent=True)


def _shape(view: View) -> Iterator[Block]:
    is_nominal = view.attributes("train").is_nominal
    yield Block(("numeric_columns", "nominal_columns"), "X", np.bincount(is_nominal, minlength=2))
    for subset in view.subsets:
        attributes = view.attributes(subset)
        n_rows = attributes.values.shape[1]
        yield Block(("rows",), f"X_{subset}", np.array([n_rows]))
        missing = np.isnan(attributes.values).sum(axis=1) / n_rows
        yield _of_columns("missing_share", f"X_{subset}", missing, attributes.names)


def _attributes(view: View) -> Iterator[Block]:
    for subset in view.subsets:
        numeric, nominal = view.attributes(subset).numeric, view.attributes(subset).nominal
        yield Block(kernels.NUMERIC_MEASURES, f"X_{subset}", numeric.numeric_measures, numeric.names, True)
        yield _of_columns("entropy", f"X_{subset}", nominal.nominal_measures[0], nominal.names)


def _pairs(view: View) -> Iterator[Block]:
    for subset in view.subsets:
        numeric, nominal = view.attributes(subset).numeric, view.attributes(subset).nominal
        for name, relation, left, right, pairs in (
            ("concentration", relations.explained_share, nominal, nominal, pairs_among(nominal.names, True)),
            ("correlation", relations.correlation, numeric, numeric, pairs_among(numeric.names)),
            ("anova_p", relations.anova_p, nominal, numeric, pairs_between(nominal.names, numeric.names)),
        ):
            yield _of_columns(
                name, f"X_{subset}~X_{subset}", relation(left, right, pairs.indices), pairs.names
            )


def _outputs(view: View, outputs: Variables, subset: str, items: tuple[str, ...] | None) -> Iterator[Block]:
    """The measures of the target, which serve for predictions too."""
    if not view.window.n_classes:
        measures = outputs.numeric_measures
        yield Block(kernels.NUMERIC_MEASURES, subset, measures, items)
        yield Block(("range",), subset, measures[_MAX] - measures[_MIN], items)
        yield Block(("heterogeneity",), subset, kernels.heterogeneity(outputs.ordered), items)
        return
    yield Block(kernels.NOMINAL_MEASURES, subset, outputs.nominal_measures, items)
    before, after = (
        Variables(outputs.names, values.copy(), outputs.is_nominal)
        for values in (outputs.values[:, :-1], outputs.values[:, 1:])
    )
    with_itself = np.arange(len(outputs.names)).repeat(2).reshape(-1, 2)
    yield Block(
        ("serial_concentration",), subset, relations.explained_share(before, after, with_itself), items
    )
    yield Block(("change_rate",), subset, _row_means(np.abs(np.sign(after.values - before.values))), items)


def _row_means(values: np.ndarray) -> np.ndarray:
    return kernels.summaries(values, 0)[:, 0]


def _target(view: View) -> Iterator[Block]:
    return _outputs(view, view.target, "y_train", None)


def _predictions(view: View) -> Iterator[Block]:
    for subset in view.subsets:
        predictions = view.predictions(subset)
        yield from _outputs(view, predictions, f"pred_{subset}", predictions.names)


def _relevance(view: View) -> Iterator[Block]:
    attributes, target, subset = view.attributes("train"), view.target, "X_train~y_train"
    numeric, nominal = attributes.numeric, attributes.nominal
    nominal_pairs = all_pairs(len(nominal.names), 1)
    if view.window.n_classes:
        by_class = relations.anova_p(target, numeric, all_pairs(1, len(numeric.names)))
        yield _of_columns("anova_p", subset, by_class, numeric.names)
        concentration = relations.explained_share(nominal, target, nominal_pairs)
        yield _of_columns("concentration", subset, concentration, nominal.names)
        information = relations.mutual_information(nominal, target)
        yield _of_columns("mutual_information", subset, information, nominal.names)
    else:
        correlation = relations.correlation(numeric, target, all_pairs(len(numeric.names), 1))
        yield _of_columns("correlation", subset, correlation, numeric.names)
        yield _of_columns("anova_p", subset, relations.anova_p(nominal, target, nominal_pairs), nominal.names)
    yield _of_columns(
        "dispersion_gain", subset, relations.dispersion_gain(attributes, target), attributes.names
    )


def _performance(view: View) -> Iterator[Block]:
    predictions, y, subset = view.predictions("train"), view.target.values, "y_train~pred_train"
    errors = predictions.values - y
    if view.window.n_classes:
        name, errors = "error_rate", np.abs(np.sign(errors))
        loss = _row_means(errors)
    else:
        # Each learner is judged against the variance of the rows that it predicted.
        name, errors = "nmse", errors / _row_deviations(y + errors * 0)
        loss = _row_means(errors**2)
    rank = (loss[:, None] > loss).sum(axis=1) + ((loss[:, None] == loss).sum(axis=1) + 1) / 2
    yield Block((name, "rank"), subset, np.array([loss, rank + loss * 0]), predictions.names)
    pairs = pairs_among(predictions.names)
    named = pairs.indices[: len(pairs.names)]
    first, second = named.T
    spread, centred = _row_deviations(errors**2)[:, 0], kernels.centred(errors)
    between = [
        loss[first] / loss[second],
        spread[first] / spread[second],
        pair_kernels.correlations(centred, centred, named),
    ]
    yield Block((f"{name}_ratio", "error_sd_ratio", "diversity"), subset, np.array(between), pairs.names)


def _row_deviations(values: np.ndarray) -> np.ndarray:
    """The standard deviation of each row, as a column."""
    shifted = values - kernels.summaries(values, 0)[:, 1:2]
    return np.sqrt(_row_means((shifted - _row_means(shifted)[:, None]) ** 2))[:, None]


def _changes(earlier: Variables, later: Variables, subset: str, dependent: bool) -> list[Block]:
    """How the same variables differ between two subsets."""
    shift = kernels.shift_measures(earlier.ordered, later.ordered, earlier.is_nominal)
    mean_difference = shift[2, ~earlier.is_nominal]
    old_sd, new_sd = earlier.numeric.numeric_measures[_SD], later.numeric.numeric_measures[_SD]
    standard = mean_difference / old_sd
    entropy = later.nominal.nominal_measures[0] - earlier.nominal.nominal_measures[0]
    numeric_names = ("mean_difference", "sd_difference", "standard_difference")
    numeric = np.array([mean_difference, new_sd - old_sd, standard])
    blocks = [
        Block(kernels.SHIFT_MEASURES, subset, shift[:2], earlier.names, dependent),
        Block(numeric_names, subset, numeric, earlier.numeric.names, dependent),
        Block(("entropy_difference",), subset, entropy, earlier.nominal.names, dependent),
    ]
    if dependent:
        blocks.append(Block(("distance",), subset, np.sqrt(_row_means(standard[None] ** 2))))
    return blocks


def _shifts(view: View, earlier: str, later: str) -> list[Block]:
    return [
        *_changes(view.attributes(earlier), view.attributes(later), f"X_{earlier}~X_{later}", True),
        *_changes(view.predictions(earlier), view.predictions(later), f"pred_{earlier}~pred_{later}", False),
    ]


def _shift(view: View) -> Iterator[Block]:
    for earlier, later in combinations(view.subsets, 2):
        yield from _shifts(view, earlier, later)


def _second_order(view: View) -> Iterator[Block]:
    attributes, predictions = view.attributes("train"), view.predictions("train")
    gaps = relations.association(attributes, view.target) - relations.association(attributes, predictions)
    for learner, gap in zip(predictions.names, gaps.T, strict=True):
        subset = f"(X_train~y_train)~(X_train~pred_train[{learner}])"
        yield _of_columns("association_gap", subset, gap, attributes.names)
    if len(view.subsets) == 3:
        for near, far in zip(
            _shifts(view, "train", "horizon"), _shifts(view, "train", "selection"), strict=True
        ):
            yield far._replace(subset=f"({near.subset})~({far.subset})", values=far.values - near.values)


def _complexity(view: View) -> Iterator[Block]:
    sample = bounded_sample(view.attributes("train").values.T, view.window.levels, view.target.values[0])
    yield Block(
        Complexity._fields, "X_train~y_train", np.array([*complexity(*sample, view.window.n_classes)])
    )


BLOCKS: dict[str, Callable[[View], Iterator[Block]]] = {
    "shape": _shape,
    "attributes": _attributes,
    "pairs": _pairs,
    "target": _target,
    "relevance": _relevance,
    "performance": _performance,
    "predictions": _predictions,
    "shift": _shift,
    "second_order": _second_order,
    "complexity": _complexity,
}
