"""Make data/digits: two models' class probabilities on held-out UCI handwritten digits."""

from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

OUT = Path(__file__).resolve().parents[1] / "data" / "digits"
SEED = 0
NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
# Few training digits, so that failure analysis has mistakes to show.
TRAINING_SIZES = {"predictions": 200, "baseline": 50}


def main() -> None:
    digits = load_digits()
    x, y = digits.data / 16, digits.target
    train, test = train_test_split(np.arange(len(y)), test_size=360, stratify=y, random_state=SEED)
    test.sort()
    ids = [f"digit-{row:04d}" for row in test]

    (OUT / "images").mkdir(parents=True, exist_ok=True)
    for name, row in zip(ids, test, strict=True):
        pixels = np.rint(255 * (1 - x[row])).astype(np.uint8).reshape(8, 8)
        Image.fromarray(pixels).save(OUT / "images" / f"{name}.png", optimize=True)

    ink = x.sum(axis=1)
    weight = np.where(ink[test] > np.median(ink[train]), "heavy", "light")
    truth = pl.DataFrame({"id": ids, "label": np.take(NAMES, y[test]), "ink": weight})
    truth.write_csv(OUT / "truth.csv")

    for name, size in TRAINING_SIZES.items():
        rows, _ = train_test_split(train, train_size=size, stratify=y[train], random_state=SEED)
        model = LogisticRegression(C=10, max_iter=1000).fit(x[rows], y[rows])
        scores = pl.DataFrame(model.predict_proba(x[test]), schema=NAMES, orient="row")
        # Eight places keep each row's sum within 1e-7 of one.
        scores.insert_column(0, pl.Series("id", ids)).write_csv(
            OUT / f"{name}.csv", float_precision=8
        )


if __name__ == "__main__":
    main()
