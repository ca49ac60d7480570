"""Make data/breast_cancer: two models' scores on held-out UCI breast-cancer cases."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

OUT = Path(__file__).resolve().parents[1] / "data" / "breast_cancer"
SEED = 0


def main() -> None:
    cases = load_breast_cancer()
    features = list(cases.feature_names)
    labels = cases.target_names[cases.target]
    train, test = train_test_split(
        np.arange(len(labels)), test_size=0.4, stratify=labels, random_state=SEED
    )
    test.sort()
    ids = [f"case-{row:03d}" for row in test]

    OUT.mkdir(parents=True, exist_ok=True)
    radius = cases.data[test, features.index("mean radius")]
    truth = pl.DataFrame({"id": ids, "label": labels[test], "mean_radius": radius})
    truth.write_csv(OUT / "truth.csv")

    # Two features leave the baseline far enough behind for a paired test to show it.
    models = {"predictions": features, "baseline": ["mean radius", "mean texture"]}
    for name, used in models.items():
        x = cases.data[:, [features.index(feature) for feature in used]]
        model = make_pipeline(StandardScaler(), LogisticRegression())
        model.fit(x[train], labels[train] == "malignant")
        scores = pl.DataFrame({"id": ids, "score": model.predict_proba(x[test])[:, 1]})
        scores.write_csv(OUT / f"{name}.csv", float_precision=6)


if __name__ == "__main__":
    main()
