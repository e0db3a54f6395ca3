"""Bounded reads, and writes that a crash or a full disk cannot leave half done."""

import json
import os
import stat
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from projects.errors import Code, RaufError

MAX_FILE_BYTES = 64 * 2**20


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        details = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise RaufError(Code.FILE_NOT_FOUND, f"{path} does not exist.", "Check the path.") from None
    if not stat.S_ISREG(details.st_mode):
        raise RaufError(Code.VALIDATION_ERROR, f"{path} is not a file.", "Check the path.")
    if details.st_size > limit:
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"{path} is larger than the limit of {limit / 2**20:g} MB.",
            "Split it or remove what is no longer needed.",
        )
    return path.read_bytes()


def read_text(path: Path) -> str:
    """A file's text for showing or for a prompt; empty if there is no such file."""
    return read_bytes(path).decode("utf-8-sig", "replace") if path.is_file() else ""


def read_tail(path: Path, size: int) -> str:
    """The text of a file's last `size` bytes; empty if there is no such file."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return file.read(size).decode("utf-8-sig", "replace")
    return ""


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path), path)


def parse_json(data: bytes, source: Path) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError:
        cause = "it is not saved as UTF-8"
    except (RecursionError, ValueError):
        cause = "it is nested too deeply or holds an overlong number"
    raise RaufError(Code.INVALID_JSON, f"{source} is not valid JSON: {cause}.", "Fix the file.")


def dump_json(value: Any) -> bytes:
    """JSON as the TypeScript rauf writes it, so that neither rewrites the other's lines."""
    try:
        return to_json(value, indent=2) + b"\n"
    except PydanticSerializationError as error:
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"The data cannot be stored as JSON ({error}).",
            "Remove the broken characters or the deep nesting.",
        ) from None


def write_json(path: Path, value: Any, *, sync: bool = True) -> None:
    write_atomic(path, dump_json(value), sync=sync)


def write_atomic(path: Path, data: bytes, *, sync: bool = True, mode: int | None = None) -> None:
    """Replace a file whole, keeping its mode and any symlink that leads to it.

    `sync=False` is for files that can be derived again after a power cut.
    """
    target = path.resolve() if path.is_symlink() else path
    draft = target.with_name(f".{target.name}.{threading.get_native_id()}.tmp")
    if not target.parent.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), mode or stat.S_IMODE(target.stat().st_mode))
            file.write(data)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def confined(path: Path, root: Path) -> Path:
    """`path` with its symlinks resolved, provided that it lies in `root`."""
    # Unlike `Path.resolve`, this does not raise on a loop of symlinks.
    resolved = Path(os.path.realpath(root / path))
    if resolved.is_symlink() or not resolved.is_relative_to(root.resolve()):
        raise RaufError(Code.PATH_VIOLATION, f"{path} is outside {root}.", "Give a path inside it.")
    return resolved
