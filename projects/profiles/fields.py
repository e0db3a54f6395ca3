"""Sets one field of a record from the words that a user typed."""

import json
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic.alias_generators import to_camel

from projects.errors import Code, RaufError
from projects.schema import Record


def keys_of(model: type[Record]) -> dict[str, str]:
    """Each field's name in JSON, mapped to its name in Python."""
    return {to_camel(name): name for name in model.model_fields}


def known_key(typed: str, keys: Iterable[str]) -> str:
    """The key that was meant, however its case and word breaks were typed."""
    by_plain_form = {key.lower(): key for key in keys}
    plain = typed.lower().replace("-", "").replace("_", "")
    if plain in by_plain_form:
        return by_plain_form[plain]
    close = get_close_matches(plain, by_plain_form, n=1)
    guess = f"Did you mean {by_plain_form[close[0]]}? " if close else ""
    hint = f"{guess}The keys are {', '.join(by_plain_form.values())}."
    raise RaufError(Code.USAGE, f"There is no key named {typed}.", hint)


def set_field(record: Record, key: str, text: str) -> None:
    """An empty `text` brings back the default. Lists and objects are given as JSON."""
    model = type(record)
    name = keys_of(model)[key]
    field = model.model_fields[name]
    value: Any = text.strip()
    if not value:
        required = field.is_required()
        value = None if required else field.get_default(call_default_factory=True)
    elif {list, dict} & {get_origin(kind) for kind in get_args(field.annotation)}:
        value = _from_json(key, value)
    checked = model.checked(record.to_json() | {key: value}, "The new value")
    setattr(record, name, getattr(checked, name))


def _from_json(key: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        message = f"The value of {key} is not valid JSON: {error}."
        raise RaufError(Code.INVALID_JSON, message, "Put it in single quotes.") from None
