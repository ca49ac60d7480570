"""Makes up the data of the regression and measurement examples."""

from pathlib import Path

import numpy as np
import polars as pl

DATA = Path(__file__).resolve().parent.parent / "data"
rng = np.random.default_rng(7)


def write(name: str, decimals: int, **columns: object) -> None:
    (DATA / name).parent.mkdir(exist_ok=True)
    pl.DataFrame(columns).write_csv(DATA / name, float_precision=decimals)


def ages(size: int = 300) -> None:
    ids = [f"face_{number:03}" for number in range(size)]
    age = rng.triangular(16, 30, 82, size).round().astype(int)
    light = rng.choice(["daylight", "indoor", "dim"], size, p=[0.45, 0.35, 0.2])
    noise = (1.5 + age / 22) * np.where(light == "dim", 1.5, 1)
    shared = rng.normal(0, noise)
    write("ages/truth.csv", 0, id=ids, age=age, light=light)
    write("ages/model.csv", 1, id=ids, predicted=0.93 * age + 3.2 + shared)
    old = 0.85 * age + 5 + 0.8 * shared + rng.normal(0, 0.8 * noise)
    write("ages/previous.csv", 1, id=ids, predicted=old)


def latencies(name: str, usual: float, size: int) -> None:
    resolution = rng.choice(["720p", "1080p"], size)
    latency = usual * np.where(resolution == "1080p", 1.15, 1) * (0.9 + rng.gamma(2, 0.05, size))
    latency[:5] *= [9, 3, 1.8, 1.4, 1.2]
    write(f"latency/{name}.csv", 3, resolution=resolution, latency_ms=latency)


ages()
latencies("int8", 11.5, 505)
latencies("fp32", 19.0, 405)
