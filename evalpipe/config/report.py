"""The keys that say what a report states, and how it looks."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from evalpipe.config.values import (
    Keyword,
    Label,
    Model,
    PathText,
    Scalar,
    Text,
    as_keyword,
    as_list,
    as_text,
    doc,
)
from evalpipe.model.errors import examples, nearest, shorten

OutputFormat = Literal["json", "html", "pdf", "md", "junit"]
Language = Literal["en", "ko"]


def _as_one_text(value: Any) -> Any:
    """Several dates or people may come as a list."""
    if isinstance(value, list | tuple) and all(isinstance(as_text(v), str) for v in value):
        return ", ".join(map(as_text, value))
    return as_text(value)


Texts = Annotated[str, BeforeValidator(_as_one_text, json_schema_input_type=Scalar | list[Scalar])]
Supplied = Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=str | list[str])]


class Declared(Model):
    """What the user states about the test. The report prints it unchecked."""

    report_number: Text | None = doc("The issuer's own number for this report.")
    issuer: Text | None = doc("Who issues the report.")
    standard: Texts | None = doc("The standard or procedure that the test method follows.")
    customer: Text | None = doc("Who the report is for.")
    received: Texts | None = doc("When the model and the data were received.")
    test_dates: Texts | None = doc("When the test was carried out.")
    place: Text | None = doc("Where the test was carried out.")
    environment: Texts | None = doc("The hardware, software and conditions that the model ran in.")
    tester: Texts | None = doc("Who carried out the test. Printed in the sign-off.")
    approver: Texts | None = doc("Who approves the report. Printed in the sign-off.")
    model: Text | None = doc("The model that was tested.")
    model_version: Text | None = doc("The version of the model.")
    model_file: PathText | None = doc("The model's file or folder. Its SHA-256 is recorded.")
    model_sha256: Annotated[Text, AfterValidator(str.lower)] | None = doc(
        "The model's SHA-256. Default: that of `model_file`, which must otherwise match it."
    )
    intended_use: Text | None = doc("What the model is for.")
    dataset: Text | None = doc("The test data and its source.")
    labelling: Text | None = doc("How the truth was labelled.")
    separation: Text | None = doc("How the test data was kept apart from training data.")
    threshold_source: Text | None = doc("Where the threshold came from.")
    limitations: Text | None = doc("Known limitations.")
    replaces: Text | None = doc(
        "The report that this one replaces: its id, or its run folder to list what changed."
    )
    amendment_reason: Text | None = doc("Why that report is replaced.")
    extra: dict[Label, Texts] | None = doc("Further fields, as {label: text}.")
    from_customer: Supplied | None = doc(
        "The keys above, or labels of `extra`, to mark as supplied by the customer."
    )

    @model_validator(mode="after")
    def _marks_fields(self) -> Self:
        fields = [key for key in type(self).model_fields if key not in ("extra", "from_customer")]
        extra = list(self.extra or ())
        for name in self.from_customer or ():
            if name not in extra and as_keyword(name) not in fields:
                fix = nearest(name, [*fields, *extra])
                raise ValueError(f"{examples([name])} in `from_customer` is not a field|{fix}")
        return self

    @property
    def is_by_lab(self) -> bool:
        """A lab's report also has a sign-off, and what an auditor would ask for."""
        return bool(self.issuer or self.tester or self.approver)

    def is_from_customer(self, key: str) -> bool:
        return any(key in (name, as_keyword(name)) for name in self.from_customer or ())


def _known_zone(name: str) -> str:
    from zoneinfo import available_timezones

    # `localtime` is whatever the rendering machine is set to.
    zones = {zone.casefold(): zone for zone in sorted(available_timezones() - {"localtime"})}
    if name.casefold() not in zones:
        raise ValueError(
            f"'{shorten(name)}' is not a time zone|Use an IANA name, such as Asia/Seoul or UTC."
        )
    return zones[name.casefold()]


class Report(Model):
    """What the report looks like."""

    title: Text | None = doc("The title on the first page.")
    language: Annotated[Language, Keyword] = doc("The language of the report.", "en")
    formats: Annotated[
        list[Annotated[OutputFormat, Keyword]],
        BeforeValidator(as_list, json_schema_input_type=list[OutputFormat] | OutputFormat),
    ] = doc("The output formats. results.json is always written.", ["html", "pdf"])
    length: Annotated[Literal["full", "short"], Keyword] = doc(
        "`short` leaves out most charts, the failure analysis and the config.", "full"
    )
    percent: bool = doc("Whether to show rates as percentages.", False)
    terms: Annotated[Literal["standard", "clinical"], Keyword] = doc(
        "`clinical` uses the terms sensitivity, positive predictive value and AUROC.", "standard"
    )
    timezone: Annotated[Text, AfterValidator(_known_zone)] | None = doc(
        "The time zone for times in the report, such as Asia/Seoul. Default: UTC."
    )
    anonymize: bool = doc(
        "Whether to replace ids and groups with row numbers, and leave out pictures.", False
    )
    logo: PathText | None = doc("An SVG, PNG or JPEG file for the first page.")
    template: PathText | None = doc("A folder of templates that extend the built-in ones.")
