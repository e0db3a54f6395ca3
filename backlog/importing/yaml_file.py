"""YAML with every value kept as it was typed: a title of `No` or `1.10` stays that."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from projects.errors import Code, RaufError
from projects.text import one_line

_MAX_DEPTH = 20
_MAX_VALUES = 1_000_000
_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _TextLoader(_Loader):  # type: ignore[misc]
    def construct_scalar(self, node: yaml.ScalarNode) -> str:
        return "" if not node.style and node.value in ("null", "~") else str(node.value)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        # A forgotten dash would otherwise merge two tasks into one.
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is repeated", problem_mark=node.start_mark)
        return mapping


def parse_yaml(text: str, path: Path) -> Any:
    try:
        _check_shape(text)
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = f"{error.problem}{line}"
    except yaml.YAMLError as error:
        cause = one_line(str(error))
    raise RaufError(Code.VALIDATION_ERROR, f"{path} cannot be read: {cause}.", "Fix the YAML.")


def _check_shape(text: str) -> None:
    """Deep nesting overflows the C parser's stack, and aliases can make a small file vast."""
    depth = 0
    events: Iterator[Any] = yaml.parse(text, _Loader)
    for number, event in enumerate(events):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            problem = f"it is nested too deeply, past the limit of {_MAX_DEPTH} levels,"
        elif number > _MAX_VALUES:
            problem = f"it passes the limit of {_MAX_VALUES:,} values"
        elif isinstance(event, yaml.AliasEvent):
            problem = "it uses an *alias"
        else:
            continue
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
