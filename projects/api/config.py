"""The user's settings. Secrets can be written here, but never read."""

from typing import Any, Literal

from pydantic import Field

from projects.api.routing import Body, Routes
from projects.config import Config, edit_config, read_config
from projects.errors import Code, RaufError
from projects.lookup import checked_path

routes = Routes("Server")

HIDDEN = "(hidden)"
_PUBLIC = ("root_directory", "port", "theme", "default_provider")


class Settings(Body):
    """In a PUT, what is left out or still reads `(hidden)` is kept, and null removes a secret."""

    root_directory: str | None = None
    port: int | None = Field(None, ge=1, le=65535, description="For the server's next start.")
    theme: Literal["light", "dark", "system"] | None = None
    default_provider: str | None = None
    providers: dict[str, dict[str, Any] | None] | None = None


@routes.get("/config")
def get_config() -> Settings:
    config = read_config()
    providers = config.providers and {
        name: dict.fromkeys(values, HIDDEN) for name, values in config.providers.items()
    }
    return Settings(**config.model_dump(include=set(_PUBLIC)), providers=providers)


@routes.put("/config")
def put_config(body: Settings) -> Settings:
    with edit_config() as config:
        if body.root_directory is not None:
            config.root_directory = _directory(body.root_directory)
        config.port = body.port or config.port
        config.theme = body.theme or config.theme
        if "default_provider" in body.model_fields_set:
            config.default_provider = body.default_provider or None
        _merge_providers(config, body.providers or {})
    return get_config()


def _directory(text: str) -> str:
    folder = checked_path(text)
    if not (folder.is_absolute() and folder.is_dir()):
        message = f"rootDirectory {text} is not the full path of a directory."
        raise RaufError(Code.VALIDATION_ERROR, message, "Correct it, or create the directory.")
    return str(folder)


def _merge_providers(config: Config, given: dict[str, dict[str, Any] | None]) -> None:
    providers = dict(config.providers or {})
    for name, values in given.items():
        if values is None:
            providers.pop(name, None)
        else:
            changed = {key: value for key, value in values.items() if value != HIDDEN}
            merged = providers.get(name, {}) | changed
            providers[name] = {key: value for key, value in merged.items() if value is not None}
    config.providers = providers or None
