"""A detector's entry in the config. Its options are its class's keyword arguments, so they are declared once."""

import inspect
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator

from detectors import Detector
from detectors.registry import DETECTORS
from monitor.errors import did_you_mean


class DetectorSpec(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: str
    options: dict[str, Any]

    @model_validator(mode="before")
    @classmethod
    def _check(cls, given: Any) -> dict[str, Any]:
        options = dict(given) if isinstance(given, dict) else {"kind": given}
        kind = str(options.pop("kind", ""))
        if kind not in DETECTORS:
            raise ValueError(f"unknown detector kind {kind!r}{did_you_mean(kind, DETECTORS)}")
        parameters = inspect.signature(DETECTORS[kind]).parameters
        for name, value in options.items():
            if name not in parameters:
                raise ValueError(f"{kind} has no option {name!r}{did_you_mean(str(name), parameters)}")
            try:
                options[name] = TypeAdapter(parameters[name].annotation).validate_python(value)
            except ValidationError as error:
                raise ValueError(f"{kind} option {name!r}: {error.errors()[0]['msg']}") from None
        for name, parameter in parameters.items():
            if parameter.default is parameter.empty and name not in options:
                raise ValueError(f"{kind} needs the option {name!r}")
        DETECTORS[kind](**options)
        return {"kind": kind, "options": options}

    def build(self, defaults: Mapping[str, Any]) -> Detector:
        return DETECTORS[self.kind](**{**defaults, **self.options})


def default_options(kind: str) -> dict[str, Any]:
    """None for an option that is required, and nothing for a kind that no longer exists."""
    if kind not in DETECTORS:
        return {}
    parameters = inspect.signature(DETECTORS[kind]).parameters
    return {name: None if each.default is each.empty else each.default for name, each in parameters.items()}
