"""Which column plays which role."""

from collections import Counter
from typing import Self

from pydantic import Field, model_validator

from monitor.config.section import Name, Names, Section, Zone


class Fields(Section):
    """A column that is not named here is never read by a model."""

    time: Name | None = None
    time_format: Name | None = None
    time_zone: Zone = "UTC"
    id: Name | None = None
    key: Name | None = None
    entities: Names = ()
    values: Names = Field(min_length=1)
    categories: Names = ()
    currency: Name | None = None
    status: Name | None = None
    latitude: Name | None = None
    longitude: Name | None = None

    @property
    def texts(self) -> list[str]:
        """The columns that are read as text."""
        named = (self.id, self.key, *self.entities, *self.categories, self.currency, self.status)
        return [name for name in named if name]

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.time, *self.texts, *self.values, self.latitude, self.longitude) if name]

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        for name, count in Counter(self.columns).items():
            if count > 1:
                raise ValueError(f"{name!r} is named {count} times; a column plays one role")
        if bool(self.latitude) != bool(self.longitude):
            raise ValueError("latitude and longitude are named together")
        return self
