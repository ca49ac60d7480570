"""What the user declared, printed as it was given."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Protocol

from evalpipe.config.report import Declared
from evalpipe.report.language import Words
from evalpipe.runs.folder.run_folder import Folder

# Only an amended report has these, and it shows them on its first page too.
_AMENDMENT = ("replaces", "amendment_reason")
_FIRST_PAGE = ("report_number", "issuer", "customer", "test_dates", "place", "model", "dataset")
_SIGN_OFF = ("tester", "approver")


class Declaring(Protocol):
    """The page of a run or of a suite."""

    @property
    def run(self) -> Folder: ...
    @property
    def t(self) -> Words: ...
    @property
    def is_short(self) -> bool: ...


@dataclass(frozen=True)
class Declarations:
    given: list[tuple[str, str]]
    not_given: list[str]
    has_marks: bool


def marked(page: Declaring, label: str, *keys: str) -> str:
    """With a mark, if the customer supplied what one of these keys holds."""
    is_supplied = any(map(page.run.config.settings.declared.is_from_customer, keys))
    return page.t("from_customer", label=label) if is_supplied else label


def declared_fields(t: Words, declared: Declared) -> list[tuple[str, str, str]]:
    """Each key, label and text. A lab's list includes those that it left empty."""
    stated = declared.model_dump(exclude={"extra", "from_customer"})
    stated["model_file"] = PurePath(declared.model_file or "").name
    fields = [
        (key, t.named("declared", key), value)
        for key, value in stated.items()
        if value or (declared.is_by_lab and key not in (*_AMENDMENT, "model_sha256"))
    ]
    return fields + [(name, name, value) for name, value in (declared.extra or {}).items()]


def declarations(page: Declaring, on_first_page: list[tuple[str, str]]) -> Declarations:
    declared = page.run.config.settings.declared
    fields = declared_fields(page.t, declared)
    if page.is_short or not declared.is_by_lab:  # only a lab's full report repeats the first page
        shown = {value for _, value in on_first_page}
        fields = [
            (key, label, value)
            for key, label, value in fields
            if not value or not (key in _SIGN_OFF or (key in _FIRST_PAGE and value in shown))
        ]
    return Declarations(
        [(marked(page, label, key), value) for key, label, value in fields if value],
        [marked(page, label, key) for key, label, value in fields if not value],
        bool(declared.from_customer),
    )


def amendment(page: Declaring) -> str:
    t, declared = page.t, page.run.config.settings.declared
    if not declared.replaces and not declared.amendment_reason:
        return ""
    what = t("replaces", report=declared.replaces) if declared.replaces else t("replaces_unnamed")
    reason = declared.amendment_reason or t("not_provided")
    return f"{what} {t('reason_given', reason=reason)}"


def signatories(page: Declaring) -> list[tuple[str, str]]:
    declared = page.run.config.settings.declared
    names = {"tested_by": declared.tester, "approved_by": declared.approver}
    return [(page.t.named("sign_off", role), name or "") for role, name in names.items()]
