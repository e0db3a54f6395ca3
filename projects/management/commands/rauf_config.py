import json
from argparse import Namespace
from pathlib import Path

from projects.cli.arguments import Parser
from projects.cli.output import Output
from projects.cli.values import as_typed, show_values
from projects.config import Config, edit_config, read_config
from projects.errors import Code, RaufError
from projects.management.base import RaufCommand
from projects.profiles.fields import keys_of, known_key, set_field

_KEYS = keys_of(Config)


class Command(RaufCommand):
    help = "Show or change the settings that all your projects share."
    default_subcommand = "list"

    def configure(self, parser: Parser) -> None:
        parser.subcommand("list", "show every setting", _list)
        getter = parser.subcommand("get", "print one setting", _get)
        setter = parser.subcommand("set", "change one setting", _set)
        for command in (getter, setter):
            command.add_argument("key", metavar="KEY", help=", ".join(_KEYS))
        setter.add_argument(
            "value", metavar="VALUE", help='the new value, JSON for providers; "" for the default'
        )


def _list(args: Namespace, out: Output) -> None:
    config = read_config().masked()
    out.data(config)
    values = dict.fromkeys(_KEYS) | config.to_json()
    # Their settings may hold keys, which only `get providers` shows.
    show_values(out, values | {"providers": ", ".join(config.providers or ())})


def _get(args: Namespace, out: Output) -> None:
    key = known_key(args.key, _KEYS)
    value = read_config().to_json().get(key)
    out.data({"key": key, "value": value})
    out.line(as_typed(value))


def _set(args: Namespace, out: Output) -> None:
    key = known_key(args.key, _KEYS)
    text = args.value.strip()
    if text and key == "rootDirectory":
        text = _directory(text)
    elif key == "notifyUrls" and not text.startswith("["):
        text = json.dumps(text.split())
    with edit_config() as config:
        set_field(config, key, text)
    out.data({"key": key, "value": config.masked().to_json().get(key)})
    is_notifier = args.value.strip() and key.startswith("notify")
    out.note(f"Set {key}." + (" Try it with `rauf notify`." if is_notifier else ""))


def _directory(text: str) -> str:
    """Stored whole, because it is read from other directories."""
    folder = Path(text).expanduser().resolve()
    if not folder.is_dir():
        raise RaufError(Code.NOT_FOUND, f"{folder} is not a directory.", "Create it first.")
    return str(folder)
