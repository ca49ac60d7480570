"""What is timed, and against which target. A case yields the rows of the table."""

import json
from dataclasses import dataclass, replace
from functools import partial

from tests.speed.peers import (
    BOUNDARY_NUMBERS,
    CASE_NUMBERS,
    COCO_NUMBERS,
    DENSE_CAP,
    KEYPOINT_NUMBERS,
    LVIS_NUMBERS,
    QUALITIES,
    TUMOUR_REGIONS,
    UNSIZED_NUMBERS,
)
from tests.speed.timing import ROOT, Timing, require_agreement

OUR_DRAWS, HOTCOCO_DRAWS = 1000, 20
GROWTH = 10
FLAT = 1.25  # the memory for label maps must not grow with their number
CHECKPOINTS, MANY_CHECKPOINTS = 10, 30
FLOAT32_AGREEMENT = 1e-6  # torchmetrics gives its results in float32


@dataclass(frozen=True)
class Row:
    program: str
    timing: Timing | None  # None for a program that was skipped
    remark: str = ""


@dataclass(frozen=True)
class Peer:
    """`time` and `memory` are the most that evalpipe may take, as multiples of this peer's."""

    name: str
    call: tuple[str, ...]
    time: float | None = None
    memory: float | None = None


@dataclass(frozen=True)
class Workload:
    suffix: str
    settings: dict
    metrics: list[str]
    peers: list[Peer]
    most_megabytes: int | None = None
    files: tuple[str, ...] = ("truth", "predictions")


_BOXES = {"task": "detection", "protocol": "coco"}
_ULTRAFAST = Peer("ultrafast-pycocotools", ("cocoeval", "ultrafast_pycocotools", "bbox"))
_PYCOCOTOOLS = Peer("pycocotools", ("cocoeval", "pycocotools", "bbox"))
_POSES = Workload(
    ".json",
    {"task": "keypoints"},
    KEYPOINT_NUMBERS,
    [
        Peer("ultrafast-pycocotools", ("cocoeval_keypoints", "ultrafast_pycocotools"), 2.5),
        Peer("hotcoco", ("cocoeval_keypoints", "hotcoco"), 2.5),
        Peer("pycocotools", ("cocoeval_keypoints", "pycocotools")),
    ],
)
WORKLOADS = {
    "coco": Workload(
        ".json",
        _BOXES,
        COCO_NUMBERS,
        [
            replace(_ULTRAFAST, time=2, memory=2.5),
            Peer("hotcoco", ("cocoeval", "hotcoco", "bbox")),
            Peer("vernier", ("vernier_boxes",)),
            Peer("faster-coco-eval", ("cocoeval", "faster_coco_eval", "bbox")),
            _PYCOCOTOOLS,
        ],
    ),
    "binary": Workload(
        ".parquet",
        {"task": "binary"},
        ["roc_auc", "average_precision", "f1"],
        [
            Peer("rapidstats", ("rapidstats_binary",), 1),
            Peer("scikit-learn", ("sklearn_binary",), 1 / 3),
        ],
    ),
    "regression": Workload(
        ".parquet",
        {"task": "regression"},
        ["mae", "rmse", "r2", "mape", "median_ae", "max_error", "bias", "pearson", "spearman"],
        [Peer("scikit-learn and SciPy", ("sklearn_regression",), 1)],
    ),
    "imagenet": Workload(
        ".npy",
        {"task": "multiclass"},
        ["top5_accuracy", "f1_macro", "roc_auc_macro"],
        [Peer("scikit-learn", ("sklearn_imagenet",), 1 / 5)],
    ),
    "multilabel": Workload(
        ".npy",
        {"task": "multilabel"},
        [
            *("roc_auc_macro", "roc_auc_micro", "average_precision_macro"),
            *("f1_macro", "f1_micro", "subset_accuracy"),
        ],
        [Peer("scikit-learn", ("sklearn_multilabel",), 1 / 5)],
    ),
    "cityscapes": Workload(
        "",
        {"task": "segmentation", "classes": [f"class_{i}" for i in range(19)], "ignore": 255},
        ["miou", "pixel_accuracy"],
        [Peer("vernier", ("vernier_maps",), 1.5), Peer("Pillow and bincount", ("pillow_maps",))],
        most_megabytes=400,
    ),
    "volumes": Workload(
        "",
        {"task": "segmentation", "regions": TUMOUR_REGIONS, "hd95_variant": "pooled"},
        CASE_NUMBERS,
        [Peer("MedPy", ("medpy_volumes",), 1 / 5)],
    ),
    "masks": Workload(
        ".json",
        {"task": "instance_segmentation", "protocol": "coco"},
        COCO_NUMBERS,
        [
            replace(_ULTRAFAST, call=("cocoeval", "ultrafast_pycocotools", "segm")),
            Peer("pycocotools", ("cocoeval", "pycocotools", "segm"), 1 / 5),
        ],
    ),
    "boundary": Workload(
        ".json",
        {"task": "instance_segmentation", "boundary": True},
        BOUNDARY_NUMBERS,
        [Peer("vernier", ("vernier_boundary",), 2.5)],
    ),
    "panoptic": Workload(
        ".json", {"task": "panoptic"}, QUALITIES, [Peer("hotcoco", ("hotcoco_panoptic",), 2.5)]
    ),
    "keypoints": _POSES,
    "keypoints_hrnet": _POSES,
    "dota": Workload(
        "",
        {"task": "rotated_detection", "protocol": "dota"},
        ["map"],
        [Peer("dotadevkit", ("dota_devkit",), 2.5)],
    ),
    "rotated": Workload(
        ".csv",
        {"task": "rotated_detection", "protocol": "coco"},
        COCO_NUMBERS,
        [Peer("hotcoco", ("cocoeval", "hotcoco", "obb"), 2.5)],
    ),
    "yolo_obb": Workload(
        "",
        {"task": "rotated_detection", "protocol": "coco"},
        UNSIZED_NUMBERS,
        [Peer("hotcoco", ("hotcoco_unsized",), 2.5)],
    ),
    "dense": Workload(
        ".json",
        {**_BOXES, "max_detections": DENSE_CAP},
        ["map"],
        [replace(_ULTRAFAST, call=("cocoeval_dense", "ultrafast_pycocotools"))],
    ),
    "lvis": Workload(".json", _BOXES, COCO_NUMBERS, [_ULTRAFAST]),
    "lvis_v1": Workload(
        ".json",
        {"task": "detection", "protocol": "lvis"},
        LVIS_NUMBERS,
        [Peer("hotcoco", ("hotcoco_lvis",), 2.5)],
    ),
    "openimages": Workload(
        ".csv",
        {"task": "detection", "protocol": "openimages"},
        ["map"],
        [Peer("hotcoco, after a filter in Polars", ("hotcoco_open_images",), 2.5)],
        files=("truth", "predictions", "image_labels"),
    ),
    "labels": Workload(
        ".parquet",
        {"task": "multiclass"},
        ["accuracy", "f1_macro"],
        [Peer("scikit-learn", ("sklearn_labels",))],
    ),
}


def _against(what, value, most, unit="×"):
    text = f"{what} {value:.3g}{unit}" if value < 1000 else f"{what} {value:,.0f}{unit}"
    if most is None:
        return text
    return f"{text} (at most {most:.3g}{unit}: {'met' if value <= most else '**missed**'})"


def ratios(ours, other, time=None, memory=None):
    return (
        f"{_against('time', ours.seconds / other.seconds, time)}; "
        f"{_against('memory', ours.megabytes / other.megabytes, memory)}"
    )


def _config(bench, name, growth=1):
    folder, workload = bench.workload(name, growth), WORKLOADS[name]
    files = {role: folder / f"{role}{workload.suffix}" for role in workload.files}
    return workload.settings | files


def _bare(bench, name, growth=1):
    asked = {"metrics": WORKLOADS[name].metrics, "intervals": False}
    return bench.evalpipe(_config(bench, name, growth) | asked, "json")


def _beside(bench, name, program, peers):
    """evalpipe's timing, and each peer with its own."""
    calls = [bench.peer(peer.call[0], bench.workload(name), *peer.call[1:]) for peer in peers]
    ours, *timings = bench.time(program, *calls)
    others = list(zip(peers, timings, strict=True))
    for peer, theirs in others:
        require_agreement(ours, theirs, peer.name)
    return ours, others


def bare(name, bench, wanted):
    peers = [peer for peer in WORKLOADS[name].peers if wanted(peer.name)]
    ours, others = _beside(bench, name, _bare(bench, name), peers)
    most = WORKLOADS[name].most_megabytes
    yield Row("evalpipe", ours, _against("memory", ours.megabytes, most, " MB") if most else "")
    for peer, theirs in others:
        yield Row(peer.name, theirs, ratios(ours, theirs, peer.time, peer.memory))


def default(name, bench, wanted):
    program = bench.evalpipe(_config(bench, name), "json,html,pdf")
    if name != "coco":
        ours, without = bench.time(program, _bare(bench, name))
        extra = ours.seconds - without.seconds
        yield Row("evalpipe", ours, _against("over the bare run", extra, 20, " s"))
        return
    peers = [_PYCOCOTOOLS] if wanted(_PYCOCOTOOLS.name) else []
    ours, others = _beside(bench, name, program, peers)
    yield Row("evalpipe", ours)
    for _, theirs in others:
        yield Row("pycocotools, bare", theirs, ratios(ours, theirs, 1 / 4))


def with_baseline(bench, wanted):
    baselines = {"baselines": {"earlier": bench.workload("coco") / "baseline.json"}}
    [ours] = bench.time(bench.evalpipe(_config(bench, "coco") | baselines, "json,html,pdf"))
    yield Row("evalpipe", ours)


def interval(bench, wanted):
    """A draw costs the difference between a run with draws and one without, over their number."""
    config = _config(bench, "coco") | {"metrics": ["map"], "diagnostics": False}
    programs = [
        bench.evalpipe(config | {"intervals": intervals}, "json")
        for intervals in (False, {"method": "percentile", "resamples": OUR_DRAWS})
    ]
    if wanted("hotcoco"):
        folder = bench.workload("coco")
        programs += [bench.peer("hotcoco_compare", folder, n) for n in (0, HOTCOCO_DRAWS)]
    without, ours, *others = bench.time(*programs)
    own = (ours.seconds - without.seconds) / OUR_DRAWS
    yield Row(f"evalpipe, {OUR_DRAWS:,} draws", ours, f"{own * 1000:.2f} ms a draw")
    if others:
        without, theirs = others
        require_agreement(ours, theirs, "hotcoco")
        other = (theirs.seconds - without.seconds) / HOTCOCO_DRAWS / 2
        remark = f"{other * 1000:.1f} ms a draw and model; {_against('time', own / other, 1 / 15)}"
        yield Row(f"hotcoco, {HOTCOCO_DRAWS} draws of two models", theirs, remark)


def _checkpoints(bench, count):
    """Links to the workload's two models in turn. Neither program looks for repeats."""
    folder = bench.workload("coco")
    paths = [folder / f"epoch{number}.json" for number in range(1, count + 1)]
    for number, path in enumerate(paths):
        if not path.exists():
            path.hardlink_to(folder / ("baseline.json" if number % 2 else "predictions.json"))
    return paths


def _sweep(bench, count):
    config = _config(bench, "coco") | {"metrics": COCO_NUMBERS, "intervals": False}
    return bench.sweep(config, _checkpoints(bench, count))


def sweep(bench, wanted):
    ten = _checkpoints(bench, CHECKPOINTS)
    peers = [Peer(_ULTRAFAST.name, ("ultrafast_sweep", *ten))] if wanted(_ULTRAFAST.name) else []
    ours, others = _beside(bench, "coco", _sweep(bench, CHECKPOINTS), peers)
    yield Row(f"evalpipe, {CHECKPOINTS} checkpoints", ours, "memory of its largest process")
    for _, theirs in others:
        yield Row(f"{_ULTRAFAST.name}, truth loaded once", theirs, ratios(ours, theirs, 1.25))


def sweep_growth(bench, wanted):
    few, many = bench.time(_sweep(bench, CHECKPOINTS), _sweep(bench, MANY_CHECKPOINTS))
    yield Row(f"evalpipe, {MANY_CHECKPOINTS} checkpoints", many, ratios(many, few, memory=1.1))


def suite(bench, wanted):
    """Twelve small items: three tasks of the examples, with two models at two thresholds each."""
    data = ROOT / "configs/examples/data"
    kinds = {
        "binary": ("breast_cancer", "truth.csv", "predictions.csv", "baseline.csv", "threshold"),
        "multilabel": ("strips", "truth.csv", "predictions.csv", "baseline.csv", "threshold"),
        "detection": (
            "scenes",
            "truth.json",
            "detections.json",
            "detections_baseline.json",
            "score_threshold",
        ),
    }
    own = {"binary": {"positive": "malignant"}, "detection": {"protocol": "coco"}}
    items = {
        f"{task}-{number}-{threshold}": own.get(task, {})
        | {"task": task, "truth": data / folder / truth, "predictions": data / folder / model}
        | {key: threshold}
        for task, (folder, truth, *models, key) in kinds.items()
        for number, model in enumerate(models, 1)
        for threshold in (0.4, 0.5)
    }
    separate = [config | {"name": name} for name, config in items.items()]
    together, apart = bench.time(bench.to_pdf([{"items": items}]), bench.to_pdf(separate))
    require_agreement(together, apart, "separate runs")
    yield Row(f"evalpipe, a suite of {len(items)} items", together, "memory of its largest process")
    ratio = _against("time", together.seconds / apart.seconds, 1 / 3)
    yield Row(f"evalpipe, {len(items)} separate runs", apart, ratio)


def arrays(bench, wanted):
    """From the truth's file and an array of results, in a process that has done it once."""
    functions = ["evalpipe_array", *(["ultrafast_array"] if wanted(_ULTRAFAST.name) else [])]
    ours, *others = bench.time(*(bench.in_memory(f, bench.workload("coco")) for f in functions))
    yield Row("evalpipe.evaluate", ours)
    for theirs in others:
        require_agreement(ours, theirs, _ULTRAFAST.name)
        yield Row(_ULTRAFAST.name, theirs, ratios(ours, theirs, 1.25))


def loop(bench, wanted):
    """Every `update` and one `compute`, on the same tensors."""
    folder, functions = bench.workload("coco"), ["evalpipe_loop"]
    if wanted("torchmetrics") and bench.has_torchmetrics():
        functions.append("torchmetrics_loop")
    ours, *others = bench.time(*(bench.in_memory(f, folder, bench.torch_python) for f in functions))
    yield Row("evalpipe.Evaluator, batches of 16", ours)
    if wanted("torchmetrics") and not others:
        yield Row("torchmetrics", None, "skipped: not installed; see --torch-python")
    for theirs in others:
        require_agreement(ours, theirs, "torchmetrics", FLOAT32_AGREEMENT)
        remark = f"{ratios(ours, theirs, 0.2)}; agreement to {FLOAT32_AGREEMENT:g}"
        yield Row("torchmetrics with faster-coco-eval", theirs, remark)


def explorer(bench, wanted):
    ours = bench.explorer(_config(bench, "coco") | {"intervals": False})
    limits = {"open": 2, "filter": 0.2}
    remarks = [_against(f"to {step}", ours.numbers[step], limits[step], " s") for step in limits]
    yield Row("evalpipe explore", ours, "; ".join(remarks))


def growth(name, bench, wanted):
    small, large = bench.time(_bare(bench, name), _bare(bench, name, GROWTH))
    limits = 12, FLAT if name in ("cityscapes", "volumes") else GROWTH
    yield Row(f"evalpipe, {GROWTH}× the data", large, ratios(large, small, *limits))


def volumes_on_dask(bench, wanted):
    def timed(growth):
        config = _config(bench, "volumes", growth) | {"metrics": CASE_NUMBERS, "intervals": False}
        text = json.dumps(config, default=str)
        on_dask = bench.peer("evalpipe_on_dask", bench.workload("volumes", growth), text)
        local, ours = bench.time(_bare(bench, "volumes", growth), on_dask)
        require_agreement(local, ours, "evalpipe on Dask")
        return ours

    small, large = timed(1), timed(GROWTH)
    yield Row("evalpipe and two workers", small)
    yield Row(f"the same, {GROWTH}× the data", large, ratios(large, small, 12, FLAT))


def example(config, bench, wanted):
    [ours] = bench.time(bench.evalpipe(config, "pdf"))
    yield Row("evalpipe, to its PDF", ours, _against("time", ours.seconds, 5, " s"))


def show_help(bench, wanted):
    [ours] = bench.time(bench.help())
    yield Row("evalpipe --help", ours, _against("time", ours.seconds, 0.3, " s"))


_EXAMPLES = sorted((ROOT / "configs" / "examples").glob("*.yaml"))
_STANDARD = ("coco", "binary", "imagenet", "cityscapes")
CASES = {
    **{name: partial(bare, name) for name in WORKLOADS},
    "coco-interval": interval,
    "coco-sweep": sweep,
    "coco-sweep-growth": sweep_growth,
    "suite": suite,
    "coco-arrays": arrays,
    "coco-loop": loop,
    "coco-explorer": explorer,
    **{f"{name}-default": partial(default, name) for name in _STANDARD},
    "coco-baseline": with_baseline,
    **{f"example-{config.stem}": partial(example, config) for config in _EXAMPLES},
    "help": show_help,
    **{f"{name}-growth": partial(growth, name) for name in (*_STANDARD, "volumes")},
    "volumes-dask": volumes_on_dask,
}
