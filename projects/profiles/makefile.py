"""The targets of a Makefile. It is read and never run, not even with `make -n`."""

import re
from pathlib import Path

from projects.files import read_text
from projects.profiles.findings import only_checks

_FILE_NAMES = ("GNUmakefile", "makefile", "Makefile")
_TARGET_NAMES = {
    "test": ("test", "tests", "check"),
    "typecheck": ("typecheck", "type-check", "mypy"),
    "lint": ("lint", "vet"),
    "build": ("build",),
    "format": ("format-check", "fmt-check", "check-format", "check-fmt"),
}
_RULE = re.compile(
    r"^(?P<targets>[^\s:=#][^:=#\n]*)::?(?![:=])(?P<needs>[^;#\n]*)(?:;(?P<inline>.*)|.*)"
    r"(?P<recipe>(?:\n(?:\t.*|#.*|(?=\n)))*)",
    re.MULTILINE,
)


def targets(folder: Path) -> dict[str, str]:
    """The `make` command for each kind of check that has a target which only checks."""
    text = next(filter(None, (read_text(folder / name) for name in _FILE_NAMES)), "")
    rules = list(_RULE.finditer(text.replace("\r\n", "\n").replace("\\\n", " ")))
    found = {}
    for key, names in _TARGET_NAMES.items():
        if name := next((name for name in names if only_checks(_recipes(name, rules))), None):
            found[key] = f"make {name}"
    return found


def _recipes(target: str, rules: list[re.Match[str]]) -> str:
    """What making a target runs, its prerequisites and sub-makes included."""
    recipes = []
    waiting, seen = [target], {target}
    while waiting:
        current = waiting.pop()
        for rule in (rule for rule in rules if current in rule["targets"].split()):
            recipe = re.sub(r"(?m)^[ \t]*#.*", "", (rule["inline"] or "") + rule["recipe"])
            sub_makes = re.findall(r"(?:\$[({]MAKE[)}]|\bmake) (.*)", recipe)
            needed = set(" ".join([rule["needs"], *sub_makes]).split()) - seen
            seen |= needed
            waiting += needed
            # A line that installs a formatter does not run it.
            recipes.append(re.sub(r"\binstall\b[^;&|\n]*", "install", recipe))
    return "\n".join(recipes)
