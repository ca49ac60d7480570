"""The user's logo and templates, as a run folder keeps them for `render`."""

import io

from evalpipe.io.formats.images import opened, viewable
from evalpipe.io.storage.store import Entry, Store
from evalpipe.model import limits
from evalpipe.model.errors import InputError
from evalpipe.model.roles import Role
from evalpipe.runs.folder.run_folder import LOGO_STEM, TEMPLATE_FOLDER

_LOGO_PIXELS = (1200, 400)  # over 600 dpi at its printed size


def read_branding(logo: str | None, template: str | None) -> dict[str, bytes]:
    """The files, by their names in a run folder."""
    files: dict[str, bytes] = {}
    store = Store()
    if logo is not None:
        files |= _logo(store.open(Role("report.logo"), logo))
    if template is not None:
        files |= _templates(store.open(Role("report.template"), template))
    return files


def _logo(entry: Entry) -> dict[str, bytes]:
    data, ending = entry.read(), entry.ending
    if len(data) > limits.LOGO_BYTES or ending not in (".svg", ".png", ".jpg", ".jpeg"):
        raise InputError(
            entry.place(),
            f"the logo must be an SVG, PNG or JPEG file within the limit of {limits.LOGO_BYTES:,} "
            "bytes",
            "Convert or shrink it.",
            "invalid_setting",
        )
    if ending == ".svg":
        if b"<svg" not in data or b"<!ENTITY" in data:
            raise InputError(
                entry.place(),
                "this is not an SVG image, or it declares XML entities",
                "Export it as plain SVG.",
                "unreadable_file",
            )
        return {LOGO_STEM + ending: data}
    # Print logos come as CMYK, which this PDF/A may not hold, and WeasyPrint garbles 16 bits.
    with opened(data, entry.place()) as image:
        picture, file = viewable(image, "RGBA"), io.BytesIO()
    picture.thumbnail(_LOGO_PIXELS)
    picture.save(file, "PNG")
    return {f"{LOGO_STEM}.png": file.getvalue()}


def _templates(entry: Entry) -> dict[str, bytes]:
    names = entry.listing((".j2", ".css"))
    if not {"report.html.j2", "style.css"} & set(names):
        raise InputError(
            entry.place(),
            "this is not a folder that holds report.html.j2 or style.css",
            'Start report.html.j2 with {% extends "evalpipe/report.html.j2" %}.',
            "invalid_setting",
        )
    inside = [name for name in names if not entry.leads_outside(name)]
    return {f"{TEMPLATE_FOLDER}/{name}": entry.read(name) for name in inside}
