"""New files that rauf never commits, whatever the ignore rules say."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

SECRET = "looks like a secret"
GENERATED = "holds dependencies or a cache"
REPOSITORY = "is a repository of its own"

_SECRET_NAME = re.compile(
    r"(?!.*[._-](example|sample|template|dist|defaults|schema)$)"
    r"(\.env(\.(?!.*\.[cm]?[jt]s$).+)?|.+\.env|\.envrc|\.netrc|\.pypirc|\.pgpass|\.git-credentials"
    r"|\.?credentials\.json|id_(rsa|dsa|ecdsa|ed25519)|.+\.(p12|pfx|jks|keystore|ppk))",
    re.IGNORECASE,
)
# A key file or a cloud account's JSON, but not source code that mentions the header.
_PRIVATE_KEY = re.compile(
    rb'(\A\s*|-----\s+|"private_key": ?")-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----'
)
_SNIFFED_BYTES = 16_384
_GENERATED_NAME = re.compile(
    r"node_modules|bower_components|__pycache__|__pypackages__|\.venv|.+\.egg-info|\.DS_Store"
    r"|\.(pytest_cache|mypy_cache|ruff_cache|hypothesis|tox|nox|eslintcache|pnpm-store)"
    r"|\.(cache|gradle|next|nuxt|turbo|parcel-cache|svelte-kit|terraform)"
)
# A virtualenv, and the tag that cargo and other tools put in their cache folders.
_GENERATED_SIGNS = ("pyvenv.cfg", "CACHEDIR.TAG")
_BUILD_OUTPUT = re.compile(
    r"(^|/)(dist|build|out|target|coverage|htmlcov)/|\.(pyc|o|so|class|min\.js|js\.map)$"
)


def sort_new_files(top: Path, paths: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """Split untracked paths into those to commit and, with the reason, those to leave out.

    A whole folder that is left out is named once.
    """

    @cache
    def generated_root(path: str) -> str | None:
        parent, _, name = path.rpartition("/")
        if parent and (root := generated_root(parent)):
            return root
        signs = (top / path / sign for sign in _GENERATED_SIGNS)
        return path if _GENERATED_NAME.fullmatch(name) or any(map(Path.exists, signs)) else None

    wanted, withheld = [], {}
    for path in paths:
        if root := generated_root(path.rstrip("/")):
            withheld[root] = GENERATED
        elif path.endswith("/"):
            withheld[path] = REPOSITORY
        elif is_secret(top / path):
            withheld[path] = SECRET
        else:
            wanted.append(path)
    return wanted, withheld


def is_build_output(path: str) -> bool:
    """Only a guess, since some projects commit such files on purpose."""
    return bool(_BUILD_OUTPUT.search(path))


def is_secret(path: Path) -> bool:
    if _SECRET_NAME.fullmatch(path.name):
        return True
    if path.is_symlink():
        return False
    with suppress(OSError), path.open("rb") as file:
        return bool(_PRIVATE_KEY.search(file.read(_SNIFFED_BYTES)))
    return False
