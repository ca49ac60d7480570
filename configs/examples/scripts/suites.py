"""Make data/cross_validation, and the three repeats of made-up timings in data/latency."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

DATA = Path(__file__).resolve().parents[1] / "data"
SEED = 0


def cross_validation(out: Path) -> None:
    cases = load_breast_cancer()
    labels = cases.target_names[cases.target]
    splits = list(StratifiedKFold(5, shuffle=True, random_state=SEED).split(cases.data, labels))
    fold = np.zeros(len(labels), int)
    for number, (_, test) in enumerate(splits, 1):
        fold[test] = number
    ids = [f"case-{row:03d}" for row in range(len(labels))]
    out.mkdir(parents=True, exist_ok=True)
    pl.DataFrame({"id": ids, "label": labels, "fold": fold}).write_csv(out / "truth.csv")
    for name, x in {"predictions": cases.data, "baseline": cases.data[:, :2]}.items():
        model = make_pipeline(StandardScaler(), LogisticRegression())
        found = cross_val_predict(
            model, x, labels == "malignant", cv=splits, method="predict_proba"
        )
        scores = pl.DataFrame({"id": ids, "score": found[:, 1]})
        scores.write_csv(out / f"{name}.csv", float_precision=6)


def timings(out: Path) -> None:
    random = np.random.default_rng(SEED)
    for repeat in (1, 2, 3):
        latency = random.lognormal(np.log(12), 0.18, 200)
        pl.DataFrame({"latency_ms": latency}).write_csv(
            out / f"trial{repeat}.csv", float_precision=2
        )


if __name__ == "__main__":
    cross_validation(DATA / "cross_validation")
    timings(DATA / "latency")
