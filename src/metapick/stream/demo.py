"""A made-up stream that needs no download."""

import numpy as np
import pandas as pd


def make_demand(n_rows: int = 4000, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """Hourly demand that follows the day, the week and the weather. Halfway, heat starts to raise it."""
    generator = np.random.default_rng(seed)
    times = pd.date_range("2024-01-01", periods=n_rows, freq="h")
    day = 2 * np.pi * times.hour.to_numpy() / 24

    def wander(memory: int) -> np.ndarray:
        """Noise with a spread near 1, which forgets itself after `memory` rows."""
        noise = pd.Series(generator.normal(size=n_rows + 5 * memory))
        return noise.ewm(alpha=1 / memory).mean().to_numpy()[-n_rows:] * np.sqrt(2 * memory)

    temperature = 14 - 4 * np.cos(day - 0.8) + 5 * wander(72)
    sky = np.select([(damp := wander(12)) > 1, damp > 0], ["rain", "cloud"], "clear")
    daily = (30 - 22 * np.cos(day - 0.5) - 9 * np.cos(2 * day)) * np.where(times.day_of_week < 5, 1.0, 0.6)
    weather = np.where(np.arange(n_rows) < n_rows // 2, 2 * (16 - temperature), 3 * (temperature - 10))
    noise = 5 * wander(40) + 2 * generator.normal(size=n_rows)
    demand = 60 + daily + np.maximum(weather, 0) + 8 * (sky == "rain") + noise
    X = pd.DataFrame({"time": times, "temperature": temperature.round(1), "sky": sky})
    return X, pd.Series(demand.round(1), name="demand")
