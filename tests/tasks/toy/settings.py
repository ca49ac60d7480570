from evalpipe.config.models import WithoutClasses
from evalpipe.config.values import doc


class ForecastSettings(WithoutClasses):
    column_roles = frozenset({"amount"})
    source_formats = frozenset({"ledger"})  # CSV by another name

    margin: float = doc("How far off a forecast may be.", 1.0)
