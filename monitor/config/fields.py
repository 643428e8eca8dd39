"""Which column plays which role."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from monitor.common.label_sets import parse_labels
from monitor.config.section import Name, Names, Section, Zone

LABEL_SET = "__series__"
"""The key column of a source whose series bring their own labels. Each cell is a `label_text`."""


def key_name(columns: Sequence[str]) -> str | None:
    return ", ".join(columns) or None


def known_time_format(given: str) -> str:
    if "%" not in given and given not in ("day-first", "month-first", "epoch", "excel"):
        raise ValueError(f"{given!r} is not day-first, month-first, epoch, excel or a pattern such as '%d/%m/%Y %H:%M'")
    return given


class Fields(Section):
    """A column that is not named here is never read by a model."""

    time: Name | None = None
    """The column with the event time: a date, a timestamp or a Unix time."""
    time_of_day: Name | None = None
    """The column with the time of day, if `time` holds only the date."""
    time_format: Annotated[Name, AfterValidator(known_time_format)] | None = None
    """`day-first`, `month-first`, `epoch`, `excel` or a pattern such as `%d/%m/%Y`. Usually inferred from a file."""
    time_zone: Zone = "UTC"
    """The time zone for seasonality, and for times without a zone."""
    id: Name | None = None
    """The column with the event's id, which removes duplicates and links labels to events."""
    key_columns: Names = Field(default=(), alias="key")
    """The column or columns that identify the entity or series. Each key has its own history and incidents."""
    entities: Names = ()
    """Columns for other entities that have their own history, such as the merchant."""
    values: Names = Field(min_length=1)
    """The numeric columns to watch."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for ambiguous cells such as `1,234`. Usually inferred from a file."""
    categories: Names = ()
    """Categorical columns, such as the merchant category or the channel."""
    features: Names = ()
    """Extra numeric or text columns, for rules and the classifier."""
    currency: Name | None = None
    """The currency column. Amounts are compared only within a currency."""
    status: Name | None = None
    """The column that says whether a payment was approved or declined."""
    latitude: Name | None = None
    """Where the event took place, in degrees north."""
    longitude: Name | None = None
    """Where the event took place, in degrees east."""

    _of_rules: tuple[str, ...] = PrivateAttr(())

    @property
    def key(self) -> str | None:
        """The name of the key among an event's texts. Of several columns the decoder makes one, of `label_text`s."""
        return key_name(self.key_columns)

    @property
    def text_columns(self) -> list[str]:
        """The columns that are read as text."""
        named = (self.id, *self.key_columns, *self.entities, *self.categories, self.currency, self.status)
        return [name for name in named if name]

    @property
    def texts(self) -> list[str]:
        """Those, and the key that is made of several."""
        return [*self.text_columns, str(self.key)] if len(self.key_columns) > 1 else self.text_columns

    @property
    def named_columns(self) -> list[str]:
        numbers = (*self.values, self.latitude, self.longitude)
        return [name for name in (self.time, self.time_of_day, *self.text_columns, *numbers, *self.features) if name]

    @property
    def columns(self) -> list[str]:
        """Those, and the further ones that rules read."""
        return [*self.named_columns, *self._of_rules]

    @property
    def untyped(self) -> tuple[str, ...]:
        """The columns that are read both as numbers and as text: the features, and then those of rules."""
        return self.features + self._of_rules

    def with_columns_of_rules(self, names: Iterable[str]) -> Self:
        fields = self.model_copy()
        fields._of_rules = tuple(name for name in dict.fromkeys(names) if name not in self.named_columns)
        return fields

    def holds_label_sets(self, field: str | None) -> bool:
        return field == LABEL_SET or (field == self.key and len(self.key_columns) > 1)

    def labels_of(self, field: str, cell: str) -> dict[str, str]:
        """The labels that a cell of one of the `texts` stands for."""
        return parse_labels(cell) if self.holds_label_sets(field) else {field: cell}

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        for name, count in Counter(self.columns).items():
            if count > 1:
                raise ValueError(f"{name!r} is named {count} times; a column plays one role")
        if self.time_of_day and not self.time:
            raise ValueError("time_of_day needs time, for the date")
        if bool(self.latitude) != bool(self.longitude):
            raise ValueError("latitude and longitude are named together")
        return self
