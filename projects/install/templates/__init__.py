"""The texts that rauf installs, which lie beside this file."""

import re
from collections.abc import Mapping
from pathlib import Path

_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")


def template(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def placeholders(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


def render(text: str, variables: Mapping[str, str | None]) -> str:
    """Fill each `{{name}}` in one pass, so a value is never expanded. Unknown names stay."""
    return _PLACEHOLDER.sub(lambda found: variables.get(found[1], found[0]) or "", text)
