from argparse import Namespace
from contextlib import redirect_stdout, suppress
from difflib import get_close_matches
from io import StringIO

from django.core.management import get_commands, load_command_class

from projects.cli.arguments import Parser
from projects.cli.output import Output
from projects.errors import Code, RaufError
from projects.management.base import RaufCommand
from rauf_site.cli import PREFIX

_TAGLINE = "rauf works a backlog unattended: one item, one fresh agent, one verified commit."
_QUICK_START = (
    "rauf install",
    'rauf backlog add --type feature --title "What to build"',
    "rauf loop run",
)


class Command(RaufCommand):
    help = "List the commands, or explain one."

    def configure(self, parser: Parser) -> None:
        parser.add_argument("words", nargs="*", metavar="COMMAND", help="for example: backlog add")
        parser.set_defaults(handler=_help)


def _help(args: Namespace, out: Output) -> None:
    if not args.words:
        _overview(out)
        return
    name, *rest = args.words
    if name not in _names():
        raise _unknown(args.words)
    parser = _parser(name)
    if rest and rest[0] not in parser.subcommand_names():
        raise _unknown(args.words)
    # Only argparse knows the way to a nested parser, and it prints and exits on arrival.
    with redirect_stdout(StringIO()) as text, suppress(SystemExit):
        parser.parse_args([*rest, "--help"])
    out.data({"command": " ".join(args.words), "help": text.getvalue()})
    out.line(text.getvalue().rstrip())


def _overview(out: Output) -> None:
    summaries = {name: (_parser(name).description or "").partition("\n")[0] for name in _names()}
    out.data({"commands": [{"name": n, "summary": text} for n, text in summaries.items()]})
    out.line(_TAGLINE)
    out.line(("\nQuick start, in your repository:", "strong"))
    for step in _QUICK_START:
        out.line(f"  {step}")
    out.line(("\nCommands:", "strong"))
    width = max(map(len, summaries))
    for name, summary in summaries.items():
        out.line((f"  {name:<{width}}  ", "info"), summary)
    out.line("\n`rauf help COMMAND` explains one. Every command takes --json.")


def _unknown(words: list[str]) -> RaufError:
    typed = " ".join(words)
    nested = [f"{name} {sub}" for name in _names() for sub in _parser(name).subcommand_names()]
    # `rauf run` is more likely `rauf loop run` than a misspelling.
    close = [command for command in nested if command.endswith(f" {typed}")]
    close = close or get_close_matches(typed.lower(), _names() + nested, n=1)
    guess = f"Did you mean {' or '.join(f'`rauf {c}`' for c in close)}? " if close else ""
    return RaufError(
        Code.USAGE, f"There is no command `rauf {typed}`.", f"{guess}`rauf help` lists them all."
    )


def _names() -> list[str]:
    return sorted(name.removeprefix(PREFIX) for name in get_commands() if name.startswith(PREFIX))


def _parser(name: str) -> Parser:
    command = load_command_class(get_commands()[PREFIX + name], PREFIX + name)
    assert isinstance(command, RaufCommand)
    parser: Parser = command.create_parser("rauf", PREFIX + name)
    return parser
