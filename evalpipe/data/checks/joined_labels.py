"""Labels that look like several labels in one, such as `Effusion|Edema`."""

from collections.abc import Collection

USUAL_MARKS = "|;,"


def joined_labels(labels: Collection[str], marks: str) -> tuple[str, list[str]] | None:
    """The first mark that joins labels, and the labels that it is in.

    Every part of one must be a label by itself, so `Mass, benign` and `N/A` stay whole. A bar is
    in no ordinary name, and for it one part that occurs elsewhere is enough.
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
            # `hot dog` beside `hot` and `dog` is chance; most labels with the mark are not.
            joined = joined if 2 * len(joined) > len(parts) else []
        if joined:
            return mark, joined
    return None
