"""The user's settings. Secrets can be written here, but never read."""

from typing import Any, Literal

from pydantic import Field

from projects.api.routing import Body, Routes
from projects.config import Config, edit_config, masked_url, read_config
from projects.errors import Code, RaufError
from projects.lookup import checked_path

routes = Routes("Server")

_HIDDEN = "…"


class Settings(Body):
    """In a PUT, what is left out or is still masked is kept, and null removes a secret."""

    root_directory: str | None = None
    port: int | None = Field(None, ge=1, le=65535, description="For the server's next start.")
    theme: Literal["light", "dark", "system"] | None = None
    default_provider: str | None = None
    providers: dict[str, dict[str, Any] | None] | None = None
    notify_command: str | None = None
    notify_urls: list[str] | None = None


@routes.get("/config")
def get_config() -> Settings:
    config = read_config().masked()
    providers = config.providers and {
        name: dict.fromkeys(values, _HIDDEN) for name, values in config.providers.items()
    }
    return Settings(**dict(config) | {"providers": providers})


@routes.put("/config")
def put_config(body: Settings) -> Settings:
    with edit_config() as config:
        if body.root_directory not in (None, config.root_directory):
            config.root_directory = _directory(body.root_directory or "")
        config.port = body.port or config.port
        config.theme = body.theme or config.theme
        if "default_provider" in body.model_fields_set:
            config.default_provider = body.default_provider or None
        _merge_providers(config, body.providers or {})
        if "notify_command" in body.model_fields_set and body.notify_command != _HIDDEN:
            config.notify_command = body.notify_command or None
        if "notify_urls" in body.model_fields_set:
            config.notify_urls = _unmasked(body.notify_urls or [], config.notify_urls or [])
    return get_config()


def _directory(text: str) -> str:
    folder = checked_path(text)
    if not (folder.is_absolute() and folder.is_dir()):
        message = f"rootDirectory {text} is not the full path of a directory."
        raise RaufError(Code.VALIDATION_ERROR, message, "Correct it, or create the directory.")
    return str(folder)


def _unmasked(given: list[str], stored: list[str]) -> list[str] | None:
    """Masks of one scheme look alike, so either all of them come back or none."""
    urls = [url for url in given if not url.endswith(_HIDDEN)]
    kept = [url for url in stored if masked_url(url) in given]
    if len(urls) + len(kept) != len(given):
        raise RaufError(
            Code.VALIDATION_ERROR,
            "It is not clear which of the stored notifyUrls the masked ones are.",
            "Send those to keep in full.",
        )
    return kept + urls or None


def _merge_providers(config: Config, given: dict[str, dict[str, Any] | None]) -> None:
    providers = dict(config.providers or {})
    for name, values in given.items():
        if values is None:
            providers.pop(name, None)
        else:
            changed = {key: value for key, value in values.items() if value != _HIDDEN}
            merged = providers.get(name, {}) | changed
            providers[name] = {key: value for key, value in merged.items() if value is not None}
    config.providers = providers or None
