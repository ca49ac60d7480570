"""Other tools' programs: `python -m tests.speed.peers FUNCTION FOLDER [ARGUMENT ...]`.

Each imports only what it uses. The last line printed is its numbers, under evalpipe's names.
"""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

COCO_NUMBERS = [
    *("map", "map50", "map75", "map_small", "map_medium", "map_large"),
    *("mar1", "mar10", "mar100", "mar_small", "mar_medium", "mar_large"),
]
LVIS_NUMBERS = [
    *COCO_NUMBERS[:6],
    "map_rare",
    "map_common",
    "map_frequent",
    "mar300",
    *COCO_NUMBERS[9:],
]
KEYPOINT_NUMBERS = [
    f"{name}{part}" for name in ("map", "mar") for part in ("", "50", "75", "_medium", "_large")
]
# Given a box beside a mask, other tools size a result by the box, which moves AP by size.
BOUNDARY_NUMBERS = [*COCO_NUMBERS[:3], *COCO_NUMBERS[6:]]
UNSIZED_NUMBERS = [*COCO_NUMBERS[:3], *COCO_NUMBERS[6:9]]
QUALITIES = [f"{name}{group}" for group in ("", "_things", "_stuff") for name in ("pq", "sq", "rq")]
DENSE_CAP = 5000
CASE_NUMBERS = ["mean_case_dice", "mean_hd95", "mean_assd"]
TUMOUR_REGIONS = {"whole": [1, 2, 3], "core": [1, 3], "enhancing": [3]}


def twelve(stats):
    return {k: None if v == -1 else float(v) for k, v in zip(COCO_NUMBERS, stats, strict=True)}


def _evaluators(package, folder, kind, models=("predictions",)):
    if package == "pycocotools":
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval
    else:
        module = import_module(package)
        COCO, COCOeval = module.COCO, getattr(module, "COCOeval_faster", None) or module.COCOeval
    truth = COCO(str(folder / "truth.json"))
    return [COCOeval(truth, truth.loadRes(str(folder / f"{m}.json")), kind) for m in models]


def cocoeval(folder, package, kind):
    [evaluator] = _evaluators(package, folder, kind)
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    return twelve(evaluator.stats[:12])


def hotcoco_unsized(folder):
    """Without size bands, which evalpipe cannot have for normalised lines alone."""
    [evaluator] = _evaluators("hotcoco", folder, "obb")
    params = evaluator.params
    params.areaRng, params.areaRngLbl = params.areaRng[:1], ["all"]
    evaluator.params = params
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    numbers = twelve(evaluator.stats[:12])
    return {name: numbers[name] for name in UNSIZED_NUMBERS}


def ultrafast_sweep(folder, *checkpoints):
    from ultrafast_pycocotools import COCO, COCOeval

    truth, numbers = COCO(str(folder / "truth.json")), {}
    for path in checkpoints:
        evaluator = COCOeval(truth, truth.loadRes(path), "bbox")
        evaluator.evaluate()
        evaluator.accumulate()
        evaluator.summarize()
        numbers |= {f"{Path(path).stem}/{k}": v for k, v in twelve(evaluator.stats[:12]).items()}
    return numbers


def cocoeval_keypoints(folder, package):
    [evaluator] = _evaluators(package, folder, "keypoints")
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    pairs = zip(KEYPOINT_NUMBERS, evaluator.stats[:10], strict=True)
    return {name: None if value == -1 else float(value) for name, value in pairs}


def dota_devkit(folder):
    from dotadevkit.evaluate.task1 import voc_eval

    files = [str(folder / p) for p in ("predictions/Task1_{}.txt", "truth/{}.txt", "images.txt")]
    names = [file.stem.removeprefix("Task1_") for file in (folder / "predictions").iterdir()]
    curves = [voc_eval(*files, name, use_07_metric=True) for name in names]
    # A class without objects, as at a small scale, has a recall of NaN.
    values = [ap for recall, _, ap in curves if recall[-1] <= 1]
    return {"map": sum(values) / len(values)}


def cocoeval_dense(folder, package):
    [evaluator] = _evaluators(package, folder, "bbox")
    evaluator.params.maxDets = [1, 10, DENSE_CAP]
    evaluator.evaluate()
    evaluator.accumulate()
    # The summary's first number assumes a cap of 100.
    return {"map": float(evaluator.eval["precision"][:, :, 0, 0, -1].mean())}


def hotcoco_compare(folder, draws):
    import hotcoco

    models = _evaluators("hotcoco", folder, "bbox", ("baseline", "predictions"))
    for model in models:
        model.evaluate()
    return {"map": hotcoco.compare(*models, n_bootstrap=int(draws))["metrics_b"]["AP"]}


def hotcoco_lvis(folder):
    from hotcoco import LVIS, LVISEval, LVISResults

    truth = LVIS(str(folder / "truth.json"))
    evaluator = LVISEval(truth, LVISResults(truth, str(folder / "predictions.json")), "bbox")
    evaluator.run()
    numbers = (None if value == -1 else float(value) for value in evaluator.stats)
    return dict(zip(LVIS_NUMBERS, numbers, strict=True))


def hotcoco_open_images(folder):
    """hotcoco lacks the rule of verified classes, so Polars applies it first."""
    from tempfile import TemporaryDirectory

    import polars as pl
    from hotcoco import COCO, COCOeval

    labels, found = (pl.scan_csv(folder / f"{n}.csv") for n in ("image_labels", "predictions"))
    boxes = pl.scan_csv(folder / "truth.csv")
    found = found.join(labels, ["ImageID", "LabelName"], "semi")
    truth = COCO.from_oid(str(folder / "truth.csv"))
    with TemporaryDirectory() as scratch:
        found.join(boxes, "LabelName", "semi").sink_csv(f"{scratch}/found.csv")
        evaluator = COCOeval(
            truth, truth.load_res_oid(f"{scratch}/found.csv"), "bbox", oid_style=True
        )
    evaluator.run()
    return {"map": float(evaluator.stats[0])}


def vernier_boxes(folder):
    from vernier.instance import Evaluator

    files = [(folder / f"{name}.json").read_bytes() for name in ("truth", "predictions")]
    return twelve(
        Evaluator(parity_mode="strict").evaluate(*files, num_threads=os.cpu_count()).stats
    )


def vernier_boundary(folder):
    from vernier.instance import Boundary, Evaluator

    files = [(folder / f"{name}.json").read_bytes() for name in ("truth", "predictions")]
    evaluator = Evaluator(iou=Boundary(), parity_mode="strict")
    numbers = twelve(evaluator.evaluate(*files, num_threads=os.cpu_count()).stats)
    return {name: numbers[name] for name in BOUNDARY_NUMBERS}


def hotcoco_panoptic(folder):
    from hotcoco.panoptic import PanopticEval

    evaluator = PanopticEval(folder / "truth.json", folder / "predictions.json")
    evaluator.run()
    return dict(zip(QUALITIES, evaluator.stats, strict=True))


def _joined(folder):
    import polars as pl

    truth, found = (pl.read_parquet(folder / f"{n}.parquet") for n in ("truth", "predictions"))
    return truth.join(found, on="id")


def sklearn_binary(folder):
    from sklearn import metrics

    truth, score = (column.to_numpy() for column in _joined(folder)["label", "score"])
    return {
        "roc_auc": metrics.roc_auc_score(truth, score),
        "average_precision": metrics.average_precision_score(truth, score),
        "f1": metrics.f1_score(truth, score >= 0.5),
    }


def sklearn_regression(folder):
    from scipy import stats
    from sklearn import metrics

    truth, predicted = (column.to_numpy() for column in _joined(folder)["actual", "predicted"])
    return {
        "mae": metrics.mean_absolute_error(truth, predicted),
        "rmse": metrics.root_mean_squared_error(truth, predicted),
        "r2": metrics.r2_score(truth, predicted),
        "mape": metrics.mean_absolute_percentage_error(truth, predicted),
        "median_ae": metrics.median_absolute_error(truth, predicted),
        "max_error": metrics.max_error(truth, predicted),
        "bias": (predicted - truth).mean(),
        "pearson": stats.pearsonr(truth, predicted).statistic,
        "spearman": stats.spearmanr(truth, predicted).statistic,
    }


def rapidstats_binary(folder):
    from rapidstats import metrics

    truth, score = _joined(folder)["label", "score"]
    return {
        "roc_auc": metrics.roc_auc(truth, score),
        "average_precision": metrics.average_precision(truth, score),
        "f1": metrics.confusion_matrix(truth, score >= 0.5).fbeta,
    }


def sklearn_labels(folder):
    from sklearn import metrics

    truth, found = (column.to_numpy() for column in _joined(folder)["label", "label_right"])
    return {
        "accuracy": metrics.accuracy_score(truth, found),
        "f1_macro": metrics.f1_score(truth, found, average="macro"),
    }


def sklearn_imagenet(folder):
    import numpy as np
    from sklearn import metrics

    truth, scores = (np.load(folder / f"{name}.npy") for name in ("truth", "predictions"))
    classes = np.arange(scores.shape[1])
    # One against the rest, over the classes with truth: a small scale lacks some.
    areas = [metrics.roc_auc_score(truth == c, scores[:, c]) for c in np.unique(truth)]
    return {
        "top5_accuracy": metrics.top_k_accuracy_score(truth, scores, k=5, labels=classes),
        "f1_macro": metrics.f1_score(truth, scores.argmax(axis=1), average="macro"),
        "roc_auc_macro": np.mean(areas),
    }


def sklearn_multilabel(folder):
    import numpy as np
    from sklearn import metrics

    truth, scores = (np.load(folder / f"{name}.npy") for name in ("truth", "predictions"))
    called = scores >= 0.5
    return {
        "roc_auc_macro": metrics.roc_auc_score(truth, scores),
        "roc_auc_micro": metrics.roc_auc_score(truth, scores, average="micro"),
        "average_precision_macro": metrics.average_precision_score(truth, scores),
        "f1_macro": metrics.f1_score(truth, called, average="macro"),
        "f1_micro": metrics.f1_score(truth, called, average="micro"),
        "subset_accuracy": metrics.accuracy_score(truth, called),
    }


def _maps(folder):
    return [dict(enumerate(sorted((folder / side).iterdir()))) for side in ("truth", "predictions")]


def vernier_maps(folder):
    from vernier.semantic import Evaluator

    summary = Evaluator().evaluate_from_pngs(
        *_maps(folder), n_classes=19, ignore_label=255, num_threads=os.cpu_count()
    )
    return {"miou": summary.miou, "pixel_accuracy": summary.pixel_accuracy}


def pillow_maps(folder):
    import numpy as np
    from PIL import Image

    cells = np.zeros((19, 19), np.int64)
    for paths in zip(*(side.values() for side in _maps(folder)), strict=True):
        truth, found = (np.asarray(Image.open(path)) for path in paths)
        kept = truth != 255
        pairs = truth[kept].astype(np.int64) * 19 + found[kept]
        cells += np.bincount(pairs, minlength=19 * 19).reshape(19, 19)
    right = cells.diagonal()
    union = cells.sum(0) + cells.sum(1) - right
    return {
        "miou": (right[union > 0] / union[union > 0]).mean(),
        "pixel_accuracy": right.sum() / cells.sum(),
    }


def medpy_volumes(folder):
    import nibabel
    import numpy as np
    from medpy.metric import binary

    rows = []
    for paths in zip(*(side.values() for side in _maps(folder)), strict=True):
        images = [nibabel.load(path) for path in paths]
        spacing = [float(size) for size in images[0].header.get_zooms()]
        truth, found = (np.asarray(image.dataobj) for image in images)
        for values in TUMOUR_REGIONS.values():
            masks = np.isin(found, values), np.isin(truth, values)
            distances = binary.hd95(*masks, spacing), binary.assd(*masks, spacing)
            rows.append([binary.dc(*masks), *distances])
    return dict(zip(CASE_NUMBERS, np.mean(rows, axis=0).tolist(), strict=True))


def evalpipe_on_dask(folder, config):
    """Not a peer. The scheduler and two workers live in this process, so its peak counts them."""
    import subprocess
    import tempfile

    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **local) as cluster,
        tempfile.TemporaryDirectory() as scratch,
    ):
        path, out = Path(scratch, "config.yaml"), Path(scratch, "run")
        path.write_text(config, encoding="utf-8")
        flags = ["--out", out, "--format", "json", "--scheduler", cluster.scheduler_address]
        subprocess.run([sys.executable, "-m", "evalpipe", "run", path, *flags], check=True)
        metrics = json.loads((out / "results.json").read_bytes())["metrics"]
    return {name: entry["value"] for name, entry in metrics.items()}


if __name__ == "__main__":
    function, folder, *arguments = sys.argv[1:]
    print("\n" + json.dumps(globals()[function](Path(folder), *arguments)))
