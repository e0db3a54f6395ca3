"""Gives a worktree what git does not: ignored files, submodules, dependencies, an environment."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from projects.git import Git, split_paths

_PATH_VARIABLES = ("PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
_PYTHON_SIGNS = ("pyproject.toml", "setup.py", "setup.cfg")


def worktree_environment(
    env: Mapping[str, str], checkout: Path, top: Path, project: str
) -> dict[str, str]:
    """The user's environment, turned so that it leads to the worktree's code."""

    def moved(entry: str) -> str:
        path = Path(entry)
        is_inside = path.is_absolute() and (path := path.resolve()).is_relative_to(checkout)
        return str(top / path.relative_to(checkout)) if is_inside else entry

    turned = dict(env)
    for name in _PATH_VARIABLES:
        if name in env:
            turned[name] = os.pathsep.join(map(moved, env[name].split(os.pathsep)))
    # An editable install in any other environment points at the checkout. PYTHONPATH outranks it.
    source = checkout / project
    if any((source / sign).exists() for sign in _PYTHON_SIGNS):
        code = top / project / "src" if (source / "src").is_dir() else top / project
        turned["PYTHONPATH"] = os.pathsep.join(filter(None, (str(code), turned.get("PYTHONPATH"))))
    return turned


def copy_files(patterns: Iterable[str], source: Path, target: Path) -> None:
    for pattern in patterns:
        for path in source.glob(pattern):
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, copy, dirs_exist_ok=True)
            else:
                copy.unlink(missing_ok=True)
                shutil.copy2(path, copy)


def setup_fingerprint(command: str, git: Git) -> str:
    """Changes when the command or any manifest or lock file in the index does."""
    from projects.profiles.detect import SETUP_INPUTS  # slow, and most runs need none of it

    patterns = (f":(glob)**/{name}" for name in SETUP_INPUTS)
    inputs = git("--no-literal-pathspecs", "ls-files", "--stage", "-z", "--", *patterns)
    return hashlib.sha256(os.fsencode(f"{command}\0{inputs}")).hexdigest()


def local_submodule_settings(worktree: Git, checkout: Path) -> tuple[str, ...]:
    """Settings that clone submodules from the checkout's copies, which needs no network."""
    listing = worktree.ask("config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$") or ""
    settings = ["-c", "protocol.file.allow=always"]
    for entry in split_paths(listing):
        key, _, path = entry.partition("\n")
        if (checkout / path / ".git").exists():
            settings += ["-c", f"{key.removesuffix('.path')}.url={checkout / path}"]
    return tuple(settings)
