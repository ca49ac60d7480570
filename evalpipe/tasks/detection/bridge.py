"""The same predictions under another protocol, reached by changing one rule at a time."""

import math
from dataclasses import replace

from evalpipe.model.results import BridgeStep, ProtocolResult
from evalpipe.stats.measure import measure
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.detection.metrics import detection_catalogue, mean_ap
from evalpipe.tasks.detection.protocols import RARE_RULES, RULES, Protocol
from evalpipe.tasks.detection.scene import Scene


def bridge(scene: Scene, start: DetectionEvidence, goal: Protocol) -> ProtocolResult:
    protocol, value, steps = replace(start.protocol, size_bands=False), mean_ap(start.plain), []
    for rule, fields in (RULES | RARE_RULES).items():
        changed = replace(protocol, **{name: getattr(goal, name) for name in fields})
        if changed == protocol and rule in RARE_RULES:
            continue
        after = value if changed == protocol else mean_ap(scene.evidence(changed).plain)
        steps.append(BridgeStep(rule, _defined(after), _defined(after - value)))
        protocol, value = changed, after
    overall = [metric for metric in detection_catalogue(goal).metrics if not metric.per_class]
    return ProtocolResult(measure(scene.evidence(goal), overall).metrics, steps)


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else value
