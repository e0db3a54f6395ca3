"""What every call of GitHub's `gh` program needs."""

import shutil
from collections.abc import Mapping

from projects.errors import Code, RaufError

# Either would have gh colour its JSON.
_COLOUR_SWITCHES = ("GH_FORCE_TTY", "CLICOLOR_FORCE")


def find_gh(env: Mapping[str, str]) -> str:
    program = shutil.which("gh", path=env.get("PATH"))
    if program is None:
        hint = "Install it, then run `gh auth login`."
        raise RaufError(Code.GIT_ERROR, "gh was not found on PATH.", hint)
    return program


def gh_environment(env: Mapping[str, str]) -> dict[str, str]:
    """`env` such that gh asks nothing and prints plain JSON."""
    kept = {name: value for name, value in env.items() if name not in _COLOUR_SWITCHES}
    return kept | {"GH_PROMPT_DISABLED": "1"}
