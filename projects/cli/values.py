"""Settings as `profile` and `config` print them: in the form that `set` takes."""

import json
from collections.abc import Mapping
from typing import Any

from projects.cli.output import Output


def as_typed(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def show_values(out: Output, values: Mapping[str, Any]) -> None:
    """Not a table, which would cut a long command short."""
    width = max(map(len, values)) + 2
    for key, value in values.items():
        out.line((key.ljust(width), "muted"), as_typed(value) or ("-", "muted"))
