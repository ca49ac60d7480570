"""Labels that look like several labels in one, such as `Effusion|Edema`."""

from collections.abc import Collection

USUAL_MARKS = "|;,"


def joined_labels(labels: Collection[str], marks: str) -> tuple[str, list[str]] | None:
    """The first separator in `marks` that joins labels, and the labels that contain it.

    Every part must also occur as a label by itself, so `Mass, benign` and `N/A` stay whole.
    Ordinary names never contain `|`, so there one part that occurs elsewhere is enough.
    """
    known = set(labels)
    for mark in marks:
        parts = {
            text: [part.strip() for part in text.split(mark)] for text in labels if mark in text
        }
        seen = [part for own in parts.values() for part in set(own)]
        if mark == "|":
            is_shared = len(set(seen)) < len(seen) or not known.isdisjoint(seen)
            joined = list(parts) if is_shared else []
        else:
            joined = [text for text, own in parts.items() if known.issuperset(own)]
            # One label may split by coincidence (`hot dog`), so most of them must.
            joined = joined if 2 * len(joined) > len(parts) else []
        if joined:
            return mark, joined
    return None
