"""Cursor's CLI, as a recipe for the generic adapter."""

from types import MappingProxyType

from loops.agents.adapters.generic_cli import Recipe


class Cursor(Recipe):
    id = "cursor"
    title = "Cursor CLI"
    program = "cursor-agent"
    install_hint = "Install Cursor's command-line agent."
    recipe = MappingProxyType(
        {"args": ["--print", "--force"], "promptDelivery": "arg", "modelFlagTemplate": "--model"}
    )


AGENT = Cursor
