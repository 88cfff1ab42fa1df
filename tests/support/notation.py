"""A one-line notation for operations, so that tables of wordings stay readable.

Only what differs from the default is written: `count(object=cup[on table])`.
"""

from pydantic import BaseModel

from chronostream_memory.language.references import ME, Condition, Description
from chronostream_memory.questions.language import Abstention
from chronostream_memory.questions.operations import Operation

_UNNAMED = ("object", "objects", "conditions")


def write(value) -> str:
    if isinstance(value, Abstention):
        return "-"
    if isinstance(value, Operation):
        return f"{value.op}({_fields(value, skip=('op',))})"
    if isinstance(value, Description):
        parts = _fields(value, skip=("noun",))
        return (value.noun or "*") + (f"[{parts}]" if parts else "")
    if isinstance(value, Condition):
        words = ["not" * value.negated, value.test, "" if value.to == ME else write(value.to)]
        return " ".join(filter(None, [*words, _fields(value, skip=("negated", "test", "to"))]))
    if isinstance(value, BaseModel):
        return f"{{{_fields(value)}}}"
    if isinstance(value, tuple):
        return " & ".join(map(write, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _fields(model, skip=()) -> str:
    changed = [
        (name, value)
        for name, value in model
        if name not in skip and value != type(model).model_fields[name].get_default(call_default_factory=True)
    ]
    changed.sort(key=lambda field: field[0] not in _UNNAMED)
    return ", ".join(
        name if value is True else write(value) if name in _UNNAMED else f"{name}={write(value)}"
        for name, value in changed
    )
