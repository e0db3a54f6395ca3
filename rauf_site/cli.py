"""The two entry points: `rauf X ...` and `python manage.py rauf_X ...`."""

import gc
import sys

from projects import environment

PREFIX = "rauf_"


def main() -> None:
    _start_django()
    dispatch(sys.argv[1:])


def manage() -> None:
    _start_django()
    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)


def dispatch(arguments: list[str]) -> None:
    """Run the management command that `arguments` name. Exits unless it succeeds."""
    from django.core.management import get_commands, load_command_class

    name, rest = _split_command(arguments)
    commands = get_commands()
    if PREFIX + name not in commands:
        name, rest = "help", [name, *(flag for flag in rest if flag == "--json")]
    command = load_command_class(commands[PREFIX + name], PREFIX + name)
    command.run_from_argv(["rauf", PREFIX + name, *rest])


def _split_command(arguments: list[str]) -> tuple[str, list[str]]:
    """Find the command's name, which global flags may precede."""
    for position, word in enumerate(arguments):
        if not word.startswith("-") and arguments[position - 1 : position] != ["--root"]:
            return word, arguments[:position] + arguments[position + 1 :]
    rest = [word for word in arguments if word not in ("--version", "-h", "--help")]
    return ("version" if "--version" in arguments else "help"), rest


def _start_django() -> None:
    environment.set_own("DJANGO_SETTINGS_MODULE", "rauf_site.settings")
    # Looking for plugins reads the metadata of every installed package.
    environment.set_own("PYDANTIC_DISABLE_PLUGINS", "1")
    # Imports make no garbage, yet collecting during and after them costs a quarter of start-up.
    gc.disable()
    import pydantic.main  # noqa: F401
    from django.apps import apps
    from django.conf import settings

    # `django.setup()` would also import the ORM, forms and templates, which no command uses.
    apps.populate(settings.INSTALLED_APPS)
    settle_garbage_collector()


def settle_garbage_collector() -> None:
    """Call it once the imports are done."""
    gc.freeze()
    # At the default of 700, looking for cycles takes much of the time of reading a big backlog.
    gc.set_threshold(20_000)
    gc.enable()
