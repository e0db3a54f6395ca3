"""The pi coding agent, as a recipe for the generic adapter."""

from types import MappingProxyType

from loops.agents.adapters.generic_cli import Recipe


class Pi(Recipe):
    id = "pi"
    title = "Pi"
    program = "pi"
    install_hint = "Install the pi coding agent."
    recipe = MappingProxyType(
        {"args": ["-p", "--approve", "--no-session"], "modelFlagTemplate": "--model"}
    )


AGENT = Pi
