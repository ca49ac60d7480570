"""The index of one command's runs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from evalpipe.report.language import Words
from evalpipe.report.templating import screen_page
from evalpipe.runs.folder.run_folder import HTML, PDF, RESULTS, RunFolder

INDEX = "index.html"
INDEX_MARK = b'<body class="evalpipe-index">'


@dataclass(frozen=True)
class IndexRow:
    config: str
    status: int
    folder: RunFolder | None
    error: str | None


def index_page(out: Path, rows: Sequence[IndexRow]) -> bytes:
    language = next((r.folder.config.settings.report.language for r in rows if r.folder), "en")
    entries = []
    for row in rows:
        entry: dict[str, object] = {"name": row.config, "status": row.status, "error": row.error}
        entry |= {"verdict": "error", "headline": "", "links": []}
        if (run := row.folder) is not None:
            results, at = run.results, Path(os.path.relpath(run.path, out)).as_posix()
            t = Words.of(run, language)
            shown = [
                f"{t.metric(n)} {t.notation(n).figure(results.metrics[n].value)}"
                for n in results.method.headline[:2]
            ]
            protocol = t.named("protocols", results.method.settings.get("protocol", ""))
            files = [name for name in (HTML, PDF, RESULTS) if name in run.manifest.outputs]
            entry |= {
                "name": run.manifest.name,
                "verdict": results.verdict or "none",
                "headline": "; ".join(filter(None, [protocol, *shown])),
                "links": [(name, quote(f"{at}/{name}")) for name in files],
            }
        entries.append(entry)
    t = Words(language)
    return screen_page("index.html.j2", t, t("index_title"), entries=entries)
