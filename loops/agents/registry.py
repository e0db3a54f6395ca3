"""Finds an agent's adapter by its file in `adapters/`."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from loops.agents import adapters
from loops.agents.protocol import Agent
from projects.errors import Code, RaufError
from projects.text import one_line


def agent_ids() -> list[str]:
    modules = pkgutil.iter_modules(adapters.__path__)
    return sorted(module.name.replace("_", "-") for module in modules)


def agent_class(agent_id: str) -> type[Agent]:
    if agent_id not in agent_ids():
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"There is no agent called {one_line(agent_id, 60)!r}.",
            f"Choose one of: {', '.join(agent_ids())}.",
        )
    found: type[Agent] = import_module(f"{adapters.__name__}.{agent_id.replace('-', '_')}").AGENT
    return found


def create_agent(agent_id: str, config: Mapping[str, Any] | None = None) -> Agent:
    return agent_class(agent_id)(config or {})
