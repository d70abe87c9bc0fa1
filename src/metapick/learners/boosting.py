"""Training LightGBM and CatBoost with early stopping, under a deadline."""

from typing import Any

import numpy as np

from metapick.learners.boosters import CatBoostModel, LightGBMModel, catboost_pool
from metapick.learners.models import respond
from metapick.learners.stopping import Watch
from metapick.learners.training import Fitted, Rows, Settings, Shape, Training

BINNED_ROWS = 30_000
# Boosting needs its steps to add up to about this much. With time for too few, each step grows.
_NEEDED_PATH = 12.0
_FASTEST_RATE = 0.25
_NOTABLE_GAIN = 0.0005
_WATCHED_STAGES = 24


def _most_rounds(settings: Settings) -> int:
    return settings["rounds"] or max(2000, round(100 / settings["rate"]))


def _patience(rate: float, best_round: int) -> int:
    return int(1.5 / rate + 0.05 * best_round)


def _column_share(shape: Shape, settings: Settings) -> float:
    """`few` is about twice the square root of the columns: nearly all of a narrow table, a sliver of a wide one."""
    return min(1.0, 2 / shape.columns**0.5) if settings["columns"] == "few" else settings["columns"]


def lightgbm_parameters(shape: Shape, settings: Settings) -> dict[str, Any]:
    """LightGBM's own names for the catalogue's settings, in the spelling that both of its interfaces take."""
    rows = shape.rows
    parameters = {
        "learning_rate": settings["rate"],
        "num_leaves": settings["leaves"],
        "min_child_samples": max(1, min(settings["leaf"], rows // 20)),
        "colsample_bytree": _column_share(shape, settings),
        "subsample": settings["rows"],
        "subsample_freq": 1,
        "reg_lambda": settings["l2"],
        "extra_trees": settings["extra"],
        "max_bin": settings["bins"],
        "min_data_in_bin": 1 if rows < 200 else 3,
        "min_data_per_group": min(100, max(5, rows // 100)),
        "verbosity": -1,
    }
    # Without a limit, a rare class's tiny Hessians give huge leaves, and the loss diverges.
    return {**parameters, "max_delta_step": 3.0} if shape.n_classes else parameters


def lightgbm_estimator(shape: Shape, settings: Settings) -> Any:
    import lightgbm

    kind = lightgbm.LGBMClassifier if shape.n_classes else lightgbm.LGBMRegressor
    return kind(
        n_estimators=settings["rounds"] or round(_NEEDED_PATH / settings["rate"]),
        **lightgbm_parameters(shape, settings),
    )


def fit_lightgbm(training: Training, settings: Settings) -> Fitted:
    import lightgbm

    n_classes, valid = training.n_classes, training.valid
    parameters = {
        **lightgbm_parameters(training.shape, settings),
        "objective": {0: "regression", 2: "binary"}.get(n_classes, "multiclass"),
        "num_class": n_classes if n_classes > 2 else 1,
        "metric": "None",
        "seed": training.seed,
        "num_threads": 1,
        "force_col_wise": True,  # Left open, LightGBM times both ways, and runs would differ
        "histogram_pool_size": 128,  # In MB. Without a limit, a wide table's histograms take gigabytes
        "bin_construct_sample_cnt": BINNED_ROWS,
    }

    def dataset(rows: Rows, reference: Any = None) -> Any:
        nominal = np.flatnonzero(training.levels > 2).tolist()
        return lightgbm.Dataset(
            rows.X, rows.y, reference, rows.weights, categorical_feature=nominal, params=parameters
        )

    booster = lightgbm.Booster(parameters, dataset(training.train))
    if valid is not None:
        booster.add_valid(dataset(valid, booster.train_set), "valid")
    watch = Watch(valid) if valid else None

    def judge(answers: np.ndarray, _rows: Any) -> tuple[str, float, bool]:
        assert watch is not None
        answers = np.array([1 - answers, answers]).T if n_classes == 2 else answers.copy()
        return "loss", watch.see(answers), False

    rate, rounds = parameters["learning_rate"], _most_rounds(settings)
    best_loss, best_round, started, hurried = np.inf, 0, training.clock(), False
    marked_loss, marked_round = np.inf, 0
    for done in range(1, rounds + 1):
        spent = booster.update()
        loss = -done if valid is None else booster.eval_valid(judge)[0][2]
        if loss < best_loss:
            best_loss, best_round = loss, done
        if loss + _NOTABLE_GAIN * abs(loss) + 1e-7 < marked_loss:
            marked_loss, marked_round = loss, done
        left = training.seconds_left()
        if left <= 0 or (spent and done > 5) or done - marked_round > _patience(rate, marked_round):
            break
        if done in (2, 8) and not settings["rounds"]:
            needed = min(_NEEDED_PATH * (training.clock() - started) / (done * left), _FASTEST_RATE)
            if needed > rate:
                rate, hurried = needed, True
                booster.reset_parameter({"learning_rate": rate})
    for _ in range(booster.current_iteration() - best_round):
        booster.rollback_one_iter()
    tuned = {"rounds": best_round, "rate": rate}
    fitted = Fitted(LightGBMModel.of(booster), tuned, hurried or left <= 0)
    return watch.report(fitted) if watch else fitted


def catboost_parameters(shape: Shape, settings: Settings) -> dict[str, Any]:
    return {
        "learning_rate": settings["rate"],
        "depth": settings["depth"],
        "l2_leaf_reg": settings["l2"],
        "border_count": settings["bins"],
        "rsm": _column_share(shape, settings),
        "iterations": _most_rounds(settings),
        "boosting_type": "Plain",
        "leaf_estimation_iterations": 1,
        "bootstrap_type": "Bernoulli",
        "subsample": 0.8,
        "one_hot_max_size": 10,
        "max_ctr_complexity": 2,
        "allow_writing_files": False,
        "logging_level": "Silent",
    }


def catboost_estimator(shape: Shape, settings: Settings) -> Any:
    import catboost

    kind = catboost.CatBoostClassifier if shape.n_classes else catboost.CatBoostRegressor
    return kind(**catboost_parameters(shape, settings))


def fit_catboost(training: Training, settings: Settings) -> Fitted:
    import catboost

    n_classes, valid = training.n_classes, training.valid
    nominal = np.flatnonzero(training.levels > 2)
    parameters = {
        **catboost_parameters(training.shape, settings),
        "loss_function": {0: "RMSE", 2: "Logloss"}.get(n_classes, "MultiClass"),
        "random_seed": training.seed,
        "thread_count": 1,
    }
    booster = catboost.CatBoost(parameters)
    watched = valid and catboost_pool(valid.X, nominal, label=valid.y, weight=valid.weights)
    booster.fit(
        catboost_pool(training.train.X, nominal, label=training.train.y, weight=training.train.weights),
        eval_set=watched,
        use_best_model=False,
        early_stopping_rounds=valid and _patience(parameters["learning_rate"], 400),
        callbacks=[_UntilDeadline(training)],
    )
    cut_short, watch = training.seconds_left() <= 0, None
    if valid is not None:
        watch, period = Watch(valid), 1 + booster.tree_count_ // _WATCHED_STAGES
        stages = booster.staged_predict(watched, "RawFormulaVal", eval_period=period, thread_count=1)
        losses = [watch.see(respond(scores.reshape(len(valid.y), -1), bool(n_classes))) for scores in stages]
        booster.shrink(min(period * (1 + int(np.argmin(losses))), booster.tree_count_))
    # The public way to these bytes leads through a file, which a killed worker would leave behind.
    model = CatBoostModel(bytes(booster._serialize_model()), bool(n_classes), nominal)
    fitted = Fitted(model, {"rounds": booster.tree_count_}, cut_short)
    return watch.report(fitted) if watch else fitted


class _UntilDeadline:
    def __init__(self, training: Training) -> None:
        self._training = training

    def after_iteration(self, _info: Any) -> bool:
        return self._training.seconds_left() > 0
