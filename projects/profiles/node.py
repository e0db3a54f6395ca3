"""Node projects: the scripts of package.json, under npm, pnpm, yarn or bun."""

import re
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from projects.discovery import folders_with
from projects.errors import RaufError
from projects.files import read_json, read_text
from projects.profiles.findings import Finding, has, only_checks, table, within

Scripts = dict[str, str]

# The first that exists names the package manager and how to install what it locks.
LOCKFILES = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun", "bun install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
    "npm-shrinkwrap.json": ("npm", "npm ci"),
}
_RUN_PROGRAM = {
    "npm": "npx --no-install",
    "pnpm": "pnpm exec",
    "yarn": "yarn run",
    "bun": "bun run",
}
_RUN_IN_WORKSPACES = {
    "npm": "npm run {} --workspaces --if-present",
    "pnpm": "pnpm -r run {}",
}
_SCRIPT_NAMES = {
    "test": ("test", "test:ci", "test:run", "test:unit"),
    "typecheck": ("typecheck", "type-check", "check-types", "check:types", "types:check", "tsc"),
    "lint": ("lint", "lint:check", "lint:ci", "check:lint"),
    "build": ("build",),
    "format": (
        "format:check",
        "format-check",
        "check:format",
        "fmt:check",
        "prettier:check",
        "format",
        "fmt",
    ),
}
_PNPM_WORKSPACE = "pnpm-workspace.yaml"
_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "optionalDependencies")

# These watch for changes unless CI is set.
_WATCHES_OUTSIDE_CI = re.compile(
    r"(?<![\w./-])vitest(?![\w.-])(?![^;&|\n]*\s(?:--)?run\b)|\b(?:react-scripts|craco) test\b"
)
_WATCHES_BY_DEFAULT = re.compile(r"\bng test\b(?!.*--(?:watch[= ]false|no-watch))")
_CALLS_SCRIPTS = re.compile(
    r"\b(?:npm|pnpm|yarn|bun|run-[sp]|npm-run-all|turbo|lerna|nx)\b([^;&|\n]*)"
)
# How a script that is one plain call of a known tool is turned into its checking form.
_CHECKING_FORMS = (
    (r"^(prettier\b.*) (?:--write|-w)(?!\S)", r"\1 --check"),
    (r"^((?:eslint|stylelint|oxlint|biome)\b.*) --(?:fix|write|apply)(?!\S)", r"\1"),
    (r"^((?:jest|mocha|tsc)\b.*) --watch(?:All)?(?!\S)", r"\1"),
    (r"^vitest (?:watch|dev|--watch)(?!\S)", "vitest run"),
)


def detect(folder: Path) -> Finding | None:
    if not (folder / "package.json").is_file():
        return None
    manifest = table(read_json(folder / "package.json", repeats=True))
    manager, install = _manager(folder, manifest)
    patterns = _workspace_patterns(folder, manifest)
    scripts, members = _scripts(manifest), _members(folder, patterns)
    commands = {
        key: _command(manager, names, scripts, members) or _in_members(manager, names, members)
        for key, names in _SCRIPT_NAMES.items()
    }
    dependencies = {name for key in _DEPENDENCY_KEYS for name in table(manifest, key)}
    if not commands["typecheck"] and "typescript" in dependencies and _compiles_alone(folder):
        commands["typecheck"] = f"{_RUN_PROGRAM[manager]} tsc --noEmit"
    typed = has(folder, "tsconfig.json", "tsconfig.base.json")
    return Finding(
        "node-typescript" if typed else "node-javascript",
        manager,
        commands,
        setup=install if dependencies or patterns else None,
        monorepo=bool(patterns),
    )


def _manager(folder: Path, manifest: dict[str, Any]) -> tuple[str, str]:
    """The package manager, and its command that installs the dependencies."""
    for lockfile, (manager, install) in LOCKFILES.items():
        if has(folder, lockfile):
            modern_yarn = manager == "yarn" and has(folder, ".yarnrc.yml")
            return manager, "yarn install --immutable" if modern_yarn else install
    named = str(manifest.get("packageManager")).partition("@")[0]
    default = "pnpm" if has(folder, _PNPM_WORKSPACE) else "npm"
    manager = named if named in _RUN_PROGRAM else default
    return manager, "npm install --no-package-lock" if manager == "npm" else f"{manager} install"


def _compiles_alone(folder: Path) -> bool:
    """With project references, `tsc --noEmit` passes without looking at the referenced code."""
    config = read_text(folder / "tsconfig.json")
    return bool(config) and '"references"' not in config


def _scripts(manifest: Any) -> Scripts:
    return {k: text for k, text in table(manifest, "scripts").items() if isinstance(text, str)}


def _command(
    manager: str, names: tuple[str, ...], scripts: Scripts, members: dict[Path, Scripts]
) -> str | None:
    """The first of the named scripts that only checks, else one that can be made to."""
    present = [name for name in names if name in scripts]
    for name in present:
        text = _expanded(name, [scripts, *members.values()])
        if only_checks(scripts[name]) and only_checks(text):
            command = f"{manager} run {name}"
            if _WATCHES_BY_DEFAULT.search(scripts[name]):
                return f"{command}{' --' if manager == 'npm' else ''} --watch=false"
            return f"CI=true {command}" if _WATCHES_OUTSIDE_CI.search(text) else command
    for name in present:
        for pattern, replacement in _CHECKING_FORMS:
            form, changed = re.subn(pattern, replacement, scripts[name])
            if changed and only_checks(form) and not re.search(r"[;&|\n]", form):
                return f"{_RUN_PROGRAM[manager]} {form}"
    return None


def _expanded(name: str, packages: list[Scripts]) -> str:
    """The text of a script, and of every script in the workspace that it may go on to call."""
    texts = []
    known = {script for scripts in packages for script in scripts}
    waiting, seen = [name], {name}
    while waiting:
        current = waiting.pop()
        for script in (f"pre{current}", current, f"post{current}"):
            texts += [scripts[script] for scripts in packages if script in scripts]
        calls = " ".join(_CALLS_SCRIPTS.findall("\n".join(texts)))
        words = set(re.findall(r"[\w:*.-]+", calls.replace("npm:", " "))) - {"*"}
        called = {script for script in known - seen if any(fnmatch(script, w) for w in words)}
        seen |= called
        waiting += called
    return "\n".join(texts)


def _in_members(manager: str, names: tuple[str, ...], members: dict[Path, Scripts]) -> str | None:
    """One command for the packages of a workspace whose root has no script for the job."""
    commands = {
        path: _command(manager, names, scripts, {})
        for path, scripts in members.items()
        if not scripts.keys().isdisjoint(names)
    }
    for name in names if manager in _RUN_IN_WORKSPACES else ():
        # Where all agree, this form also covers the packages that are added later.
        if set(commands.values()) == {f"{manager} run {name}"}:
            return _RUN_IN_WORKSPACES[manager].format(name)
    return " && ".join(within(path, found) for path, found in commands.items() if found) or None


def _workspace_patterns(folder: Path, manifest: dict[str, Any]) -> list[str]:
    listed = table(manifest, "workspaces").get("packages", manifest.get("workspaces"))
    if block := re.search(r"(?ms)^packages:(.*?)(?=^\w|\Z)", read_text(folder / _PNPM_WORKSPACE)):
        listed = re.findall(r"[\w!*.@/][\w!*.@/-]*", re.sub("#.*", "", block[1]))
    elif not listed and has(folder, "lerna.json"):
        listed = table(read_json(folder / "lerna.json", repeats=True)).get(
            "packages", ["packages/*"]
        )
    return [str(pattern) for pattern in listed] if isinstance(listed, list) else []


def _members(folder: Path, patterns: list[str]) -> dict[Path, Scripts]:
    members = {}
    for member in sorted(folders_with(folder, "package.json")) if patterns else ():
        path = member.relative_to(folder)
        matching = [pattern for pattern in patterns if _matches(path, pattern.lstrip("!"))]
        if member != folder and matching and not any(p.startswith("!") for p in matching):
            # Fixtures and generators' templates need not be valid.
            with suppress(RaufError):
                members[path] = _scripts(read_json(member / "package.json", repeats=True))
    return members


def _matches(path: Path, pattern: str) -> bool:
    glob = Path(pattern)
    return fnmatch(str(path), str(glob)) and ("**" in pattern or len(path.parts) == len(glob.parts))
