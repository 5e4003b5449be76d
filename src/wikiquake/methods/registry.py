"""The methods by name."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from wikiquake.errors import InputError
from wikiquake.methods.coedit import Coedit
from wikiquake.methods.fused import Fused
from wikiquake.methods.spike import Spike
from wikiquake.methods.wikipevent import (
    CoburstAncestor,
    CoburstEntity,
    CoburstPmi,
    CoburstText,
    Coreference,
    Retrospective,
)

CausalMethod = Fused | Spike | Coedit
Method = CausalMethod | Retrospective
METHODS: dict[str, type[Method]] = {
    "fused": Fused,
    "spike": Spike,
    "coedit": Coedit,
    **{method.name: method for method in (Coreference, CoburstText, CoburstEntity, CoburstAncestor, CoburstPmi)},
}


def choose_method(name: str, parameters: Mapping[str, Any]) -> Method:
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}. Choose one of {', '.join(METHODS)}.")
    given = {key: value for key, value in parameters.items() if key != "as_published" or value}
    for parameter in given:
        owners = [other for other, method in METHODS.items() if parameter in {field.name for field in fields(method)}]
        if name not in owners:
            hint = f"It belongs to {', '.join(owners)}; choose with --method." if owners else "No method has it."
            raise InputError(f"{parameter.replace('_', '-')} is not a parameter of {name}. {hint}")
    return METHODS[name](**given)
