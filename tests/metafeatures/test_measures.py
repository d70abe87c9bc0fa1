import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import mutual_info_score, r2_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from metapick.errors import InputError
from metapick.metafeatures.correlation import keep_uncorrelated
from metapick.metafeatures.describer import GROUPS, Describer
from metapick.metafeatures.profile import profile_table
from metapick.metafeatures.table import describe_table
from metapick.metafeatures.window import Window

pytestmark = pytest.mark.filterwarnings("error")


def window_of(sizes=(200, 15, 30), levels=(0, 0, 4, 3), n_classes=0, gaps=0.0, seed=0):
    """Related columns on a grid of 1/64, which a large offset leaves exact."""
    generator, levels, n = np.random.default_rng(seed), np.array(levels, int), sum(sizes)
    hidden = generator.gamma(2, size=(n, 1))
    values = np.round((hidden + generator.normal(size=(n, len(levels) + 4))) * 64) / 64
    kinds = np.r_[levels, [n_classes] * 4]
    values = np.where(kinds > 0, np.clip(values, 0, np.maximum(kinds - 1, 0)) // 1, values)
    values[generator.random(values.shape) < gaps] = np.nan
    parts = dict(zip(("train", "horizon", "selection"), np.split(values, np.cumsum(sizes)[:2]), strict=True))
    return Window(
        y=parts["train"][:, -4],
        columns=[chr(97 + at) if at < 26 else f"x{at}" for at in range(len(levels))],
        levels=levels,
        n_classes=n_classes,
        learners=["P", "Q", "R"],
        **{name: part[:, :-4] for name, part in parts.items()},
        **{f"predicted_{name}": part[:, -3:] for name, part in parts.items()},
    )


def described(window):
    return Describer(GROUPS).describe(window).to_dict()


def known(*columns):
    complete = ~np.isnan(np.sum(columns, axis=0))
    return [column[complete] for column in columns]


def tau(given, guessed):
    table = pd.crosstab(*known(given, guessed), normalize=True).to_numpy()
    chance = np.sum(table.sum(axis=0) ** 2)
    return (np.sum(table**2 / table.sum(axis=1, keepdims=True)) - chance) / (1 - chance)


def anova_p(groups, values):
    groups, values = known(groups, values)
    return stats.f_oneway(*(values[groups == group] for group in np.unique(groups))).pvalue


def stump_gain(values, target):
    rows = ~np.isnan(values + target.sum(axis=1))
    x, target = values[rows, None], target[rows]
    predicted = DecisionTreeRegressor(max_depth=1).fit(x, target).predict(x)
    return r2_score(target, predicted, multioutput="variance_weighted")


def check(found, pattern, expected):
    assert {name: found[pattern.format(name)] for name in expected} == pytest.approx(expected, rel=1e-8)


@pytest.fixture(params=[0, 0.1], ids=["complete", "with gaps"])
def gaps(request):
    return request.param


def test_measures_of_one_variable_agree_with_scipy(gaps):
    window = window_of(gaps=gaps)
    found = described(window)
    for pattern, column in {
        "{}.X_train[a]": window.train[:, 0],
        "{}.X_horizon[b]": window.horizon[:, 1],
        "{}.pred_selection[Q]": window.predicted_selection[:, 1],
        "{}.y_train": window.y,
    }.items():
        (x,) = known(column)
        centred = x - x.mean()
        expected = {
            "mean": x.mean(),
            "trimmed_mean": stats.trim_mean(x, 0.2),
            "sd": x.std(ddof=1),
            "median": np.median(x),
            "iqr": stats.iqr(x),
            "max": x.max(),
            "min": x.min(),
            "outliers": stats.trimboth(x, 0.05).std(ddof=1) / x.std(ddof=1),
            "skewness": stats.skew(x),
            "kurtosis": stats.kurtosis(x),
            "variation": stats.variation(x, ddof=1),
            "serial_correlation": centred[1:] @ centred[:-1] / (centred @ centred),
            "turning_points": np.mean(np.diff(x)[1:] * np.diff(x)[:-1] < 0),
        }
        check(found, pattern, expected)
    shares = np.histogram(x, 100)[0] / len(x)
    check(found, "{}.y_train", {"range": np.ptp(x), "heterogeneity": shares.std(ddof=1)})


def test_relations_agree_with_scipy_and_scikit_learn(gaps):
    window = window_of(gaps=gaps)
    found, (a, b, c, d), y = described(window), window.train.T, window.y
    by_mean = pd.Series(y).groupby(c).transform("mean").to_numpy()
    expected = {
        "entropy.X_train[c]": stats.entropy(pd.Series(c).value_counts(), base=2),
        "correlation.X_train~X_train[a, b]": stats.pearsonr(*known(a, b)).statistic,
        "concentration.X_train~X_train[c, d]": tau(c, d),
        "concentration.X_train~X_train[d, c]": tau(d, c),
        "anova_p.X_train~X_train[d, a]": anova_p(d, a),
        "correlation.X_train~y_train[b]": stats.pearsonr(*known(b, y)).statistic,
        "anova_p.X_train~y_train[c]": anova_p(c, y),
        "dispersion_gain.X_train~y_train[a]": stump_gain(a, y[:, None]),
        "dispersion_gain.X_train~y_train[c]": stump_gain(by_mean, y[:, None]),
    }
    assert {name: np.log(found[name]) for name in expected} == pytest.approx(
        {name: np.log(value) for name, value in expected.items()}
    )


def test_counterparts_for_a_nominal_target(gaps):
    window = window_of(n_classes=3, gaps=gaps)
    found, (a, _, c, _), y = described(window), window.train.T, window.y
    shares = pd.Series(y).value_counts(normalize=True).to_numpy()
    indicators = (y[:, None] == np.arange(3)) + 0 * y[:, None]
    expected = {
        "entropy.y_train": stats.entropy(shares, base=2),
        "gini.y_train": 1 - shares @ shares,
        "majority_share.y_train": shares[0],
        "categories.y_train": 3,
        "change_rate.y_train": np.mean(np.not_equal(*known(y[1:], y[:-1]))),
        "serial_concentration.y_train": tau(y[:-1], y[1:]),
        "anova_p.X_train~y_train[a]": anova_p(y, a),
        "concentration.X_train~y_train[c]": tau(c, y),
        "mutual_information.X_train~y_train[c]": mutual_info_score(*known(c, y)) / np.log(2),
        "dispersion_gain.X_train~y_train[a]": stump_gain(a, indicators),
        "error_rate.y_train~pred_train[P]": np.mean(np.not_equal(*known(y, window.predicted_train[:, 0]))),
        "association_gap.(X_train~y_train)~(X_train~pred_train[Q])[c]": tau(c, y)
        - tau(c, window.predicted_train[:, 1]),
    }
    check(found, "{}", expected)


def test_the_split_of_a_nominal_column_joins_categories_that_are_not_neighbours():
    X = pd.DataFrame({"shop": list("abcd") * 6})
    found = describe_table(X, ["x", "y", "x", "z"] * 6).to_dict()
    assert found["dispersion_gain.X_train~y_train[shop]"] == pytest.approx(1 - 0.25 / 0.625)


def test_summaries_agree_with_pymfe():
    MFE = pytest.importorskip("pymfe.mfe").MFE

    window = window_of(levels=(0, 0, 0, 4, 3, 5), n_classes=3)
    found = described(window)
    ours = {
        name: f"{name}.X_train" for name in ("mean", "sd", "median", "max", "min", "skewness", "kurtosis")
    }
    ours |= {"t_mean": "trimmed_mean.X_train", "iq_range": "iqr.X_train", "attr_ent": "entropy.X_train"}
    ours |= {"attr_conc": "concentration.X_train~X_train", "cor": "correlation.X_train~X_train"}
    ours |= {"mut_inf": "mutual_information.X_train~y_train"}
    extractor = MFE(["statistical", "info-theory"], list(ours), summary=("mean", "min", "max"))
    extractor.fit(window.train, window.y, cat_cols=[3, 4, 5], transform_num=False, transform_cat=None)
    names, values = extractor.extract(skewness={"method": 1}, kurtosis={"method": 1})
    assert len(names) == 3 * len(ours)
    for name, value in zip(names, values, strict=True):
        measure, summary = name.split(".")
        assert found[f"{ours[measure]}.{summary}"] == pytest.approx(value, abs=1e-5), name


def test_performance_of_the_learners():
    window = window_of()
    errors = window.predicted_train.T - window.y
    nmse = np.mean(errors**2, axis=1) / window.y.var()
    found = described(window)
    check(found, "nmse.y_train~pred_train[{}]", dict(zip("PQR", nmse, strict=True)))
    check(found, "rank.y_train~pred_train[{}]", dict(zip("PQR", stats.rankdata(nmse), strict=True)))
    between = {
        "nmse_ratio": nmse[0] / nmse[2],
        "error_sd_ratio": np.std(errors[0] ** 2) / np.std(errors[2] ** 2),
        "diversity": np.corrcoef(errors)[0, 2],
    }
    check(found, "{}.y_train~pred_train[P, R]", between)


def test_a_learner_without_predictions_has_no_rank():
    window = window_of()
    window.predicted_train[:, 0], window.predicted_train[:, 1] = np.nan, window.predicted_train[:, 2]
    found = described(window)
    ranks = [found[f"rank.y_train~pred_train[{name}]"] for name in "PQR"]
    assert ranks == pytest.approx([np.nan, 1.5, 1.5], nan_ok=True)


def test_relations_between_subsets_and_of_relations(gaps):
    window = window_of(gaps=gaps)
    found = described(window)
    (old,), (near,), (new,) = (known(part[:, 0]) for part in (window.train, window.horizon, window.selection))
    p, q = (stats.ecdf(sample).cdf.evaluate(np.unique(np.r_[old, new])[:-1]) for sample in (old, new))
    places = [
        np.where(x < old.min(), 0, 1 + 10 * np.searchsorted(np.sort(old), x) // len(old)) for x in (new, old)
    ]
    counts = np.array([np.bincount(place, minlength=12) for place in places])
    expected = {
        "mean_difference": new.mean() - old.mean(),
        "sd_difference": new.std(ddof=1) - old.std(ddof=1),
        "standard_difference": (new.mean() - old.mean()) / old.std(ddof=1),
        "discrepancy": np.max(np.abs(p - q) / np.sqrt(np.minimum((p + q) / 2, 1 - (p + q) / 2))),
        "kl_divergence": stats.entropy(*(counts[:, counts.any(axis=0)] + 0.5), base=2),
    }
    check(found, "{}.X_train~X_selection[a]", expected)
    counts = [
        np.bincount(known(part[:, 2])[0].astype(int), minlength=4)
        for part in (window.selection, window.train)
    ]
    a, y, said = window.train[:, 0], window.y, window.predicted_train[:, 0]
    others = {
        "kl_divergence.X_train~X_selection[c]": stats.entropy(*(np.array(counts) + 0.5), base=2),
        "mean_difference.pred_train~pred_horizon[P]": np.nanmean(window.predicted_horizon[:, 0])
        - np.nanmean(said),
        "mean_difference.(X_train~X_horizon)~(X_train~X_selection)[a]": new.mean() - near.mean(),
        "association_gap.(X_train~y_train)~(X_train~pred_train[P])[a]": np.corrcoef(*known(a, y))[0, 1]
        - np.corrcoef(*known(a, said))[0, 1],
    }
    check(found, "{}", others)


def test_complexity_is_leave_one_out():
    window = window_of((60, 0, 0), levels=(0, 0, 0))
    found, X, y = described(window), stats.zscore(window.train), stats.zscore(window.y)
    for name, model in (("linear", Ridge(10, fit_intercept=False)), ("neighbour", KNeighborsRegressor(1))):
        error = np.mean((cross_val_predict(model, X, y, cv=LeaveOneOut()) - y) ** 2)
        assert found[f"{name}_error.X_train~y_train"] == pytest.approx(error)


def test_a_large_offset_moves_only_the_measures_of_location(gaps):
    window, offset = window_of(levels=(0, 0, 0), gaps=gaps), 2.0**40
    arrays = {
        name: value + offset
        for name, value in vars(window).items()
        if np.ndim(value) and name not in ("columns", "levels", "learners")
    }
    plain, moved = described(window), described(dataclasses.replace(window, **arrays))
    for name, value in plain.items():
        if name.split(".")[0] in ("mean", "trimmed_mean", "median", "min", "max"):
            assert moved[name] - offset == pytest.approx(value, abs=1e-3), name
        elif not name.startswith("variation"):
            assert moved[name] == pytest.approx(value, rel=1e-7, abs=1e-10, nan_ok=True), name


def test_a_constant_column_has_no_shape():
    window = window_of()
    window.train[:, 0] = 0.1
    found = described(window)
    check(found, "{}.X_train[a]", {"mean": 0.1, "sd": 0, "outliers": 1, "turning_points": 0})
    undefined = "skewness.X_train[a]", "serial_correlation.X_train[a]", "correlation.X_train~y_train[a]"
    assert np.isnan([found[name] for name in undefined]).all()
    assert found["skewness.X_train.mean"] == found["skewness.X_train[b]"]


@pytest.mark.parametrize("n_classes", [0, 3])
def test_any_window_gives_the_same_names_and_no_infinity(n_classes):
    describer = Describer(GROUPS, bins=3)
    names = describer.describe(window_of(n_classes=n_classes)).names
    assert len(set(names)) == len(names)
    for seed in range(100):
        generator = np.random.default_rng(seed)
        sizes, gaps = generator.choice([0, 1, 2, 3, 12], 3), generator.choice([0, 0.3, 0.8, 1])
        window = window_of(sizes, n_classes=n_classes, gaps=gaps, seed=seed)
        window.train[:1, 0] = generator.choice([np.inf, 1e308, -1e308, 1e-320, 0])
        found = describer.describe(window)
        assert found.names is names and len(found.values) == len(names)
        assert not np.isinf(found.values).any()


def test_a_new_column_adds_only_dependent_names():
    describer = Describer(GROUPS)
    before, after = (describer.describe(window_of(levels=levels)) for levels in ((0, 0), (0, 0, 3)))
    independent = [
        name for name, dependent in zip(after.names, after.dependent, strict=True) if not dependent
    ]
    assert independent == list(Describer(GROUPS, dependent=False).describe(window_of(levels=())).names)
    assert set(before.names) < set(after.names)
    aligned = dict(zip(after.names, before.aligned(after.names), strict=True))
    assert np.isnan(aligned["entropy.X_train[c]"])
    assert aligned["sd.X_train[b]"] == before.to_dict()["sd.X_train[b]"]


def test_a_wide_window_names_few_pairs_but_summarises_all():
    window = window_of((400, 5, 20), levels=[0] * 500)
    window.train[:, 499] = -window.train[:, 498]
    found = Describer(["pairs"]).describe(window)
    assert len(found.names) < 2000
    assert found.to_dict()["correlation.X_train~X_train.min"] == pytest.approx(-1)


def test_own_measures_and_histograms():
    measures = {"last": lambda window: window.y[-1], "place": lambda window: [0, 1, 1, 9]}
    found = Describer([], measures, bins=2).describe(window := window_of())
    summaries = {"mean": 2.75, "min": 0, "max": 9, "bin1": 0.75, "bin2": 0.25}
    expected = {"last": window.y[-1], **{f"place.{name}": value for name, value in summaries.items()}}
    assert found.to_dict() == expected | {"place[a]": 0, "place[b]": 1, "place[c]": 1, "place[d]": 9}
    assert found.dependent.tolist() == [False] * 6 + [True] * 4


def test_own_measures_need_not_expect_the_start_of_a_stream():
    describer = Describer([], {"last": lambda window: window.y[-1], "mean": lambda window: window.y.mean()})
    assert np.isnan(describer.describe(window_of((0, 0, 5))).aligned(["last", "mean"])).all()
    with pytest.raises(IndexError):
        Describer([], {"wrong": lambda window: window.y[999]}).describe(window_of())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Describer(["moments"]), "no meta-feature group 'moments'. Choose from 'shape'"),
        (lambda: Describer(bins=-1), "bins must be"),
        (
            lambda: Describer(measures={"two": lambda window: [1, 2]}).describe(window_of()),
            "'two' must return",
        ),
        (
            lambda: Describer().describe(dataclasses.replace(window_of(), y=[1])),
            "200 training rows but 1 labels",
        ),
        (lambda: Describer().describe(dataclasses.replace(window_of(), columns="ab")), "2 names"),
        (
            lambda: Describer().describe(dataclasses.replace(window_of(), horizon=-np.ones((1, 4)))),
            "start at 0",
        ),
        (lambda: describe_table([[1], [2]], [1, 2], groups=["shift"]), "describes a stream"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_filter_drops_dependent_copies_of_independent_features(gaps):
    generator = np.random.default_rng(0)
    mixed = generator.normal(size=(80, 3)) @ generator.normal(size=(3, 40))
    past = pd.DataFrame(np.c_[mixed, np.ones(80), np.full(80, np.nan)] + 1e6)
    past.iloc[:, ::2] = past.iloc[:, ::2].mask(generator.random((80, 21)) < gaps)
    dependent = np.arange(42) >= 5
    expected = ~dependent | ~(past.corr().abs().iloc[:, :5] > 0.9).any(axis=1).to_numpy()
    assert 5 < expected.sum() < 42
    assert keep_uncorrelated(past.to_numpy(), dependent).tolist() == expected.tolist()
    assert keep_uncorrelated(np.empty((0, 42)), dependent).all()


def test_the_profile_tells_linear_from_local_structure():
    X, levels = np.random.default_rng(0).normal(size=(3000, 3)), np.zeros(3, int)
    linear = profile_table(X, levels, X[:, 0], 0)
    crossed = profile_table(X, levels, (X[:, 0] * X[:, 1] > 0).astype(int), 2)
    assert linear["linear_fit"] > 0.99 and linear["best_column_fit"] > 0.9
    assert crossed["linear_fit"] < 0.05 < 0.8 < crossed["neighbour_fit"]
    assert crossed["class_entropy"] == pytest.approx(1, abs=0.01)


def test_the_profile_is_always_finite_with_the_same_names():
    names = set()
    for seed in range(60):
        generator = np.random.default_rng(seed)
        n_classes, levels = generator.choice([0, 3]), generator.choice([0, 3], generator.integers(1, 60))
        window = window_of(
            (generator.choice([1, 2, 30]), 0, 0), levels, n_classes, generator.choice([0, 0.9]), seed
        )
        profile = profile_table(window.train, levels, np.nan_to_num(window.y), n_classes)
        assert np.isfinite(list(profile.values())).all()
        names.add(tuple(profile))
    assert len(names) == 1
