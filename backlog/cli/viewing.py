"""`backlog list`, `show` and `validate`."""

from argparse import Namespace
from collections import Counter, defaultdict

from backlog.archive import find_item
from backlog.cli.rendering import item_table, render_item
from backlog.items import ITEM_TYPES, STATUSES, Item
from backlog.store import Store
from backlog.validation import Finding, validate
from projects.cli.arguments import Handler, Parser, layout_of
from projects.cli.output import Output
from projects.errors import Exit
from projects.text import count, one_line

_WARNINGS_SHOWN_PER_CODE = 10


def register(parser: Parser, show_handler: Handler | None = None) -> None:
    """`show_handler` replaces `show`, for an app that knows more of an item."""
    command = parser.subcommand("list", "list the items", _list)
    command.add_backlog()
    command.add_argument("--status", type=str.lower, choices=STATUSES, help="only this status")
    command.add_argument("--type", type=str.lower, choices=ITEM_TYPES, help="only this type")

    command = parser.subcommand("show", "show one item in full", show_handler or show)
    command.add_argument("id", metavar="ID", help="the item, which may be archived")
    command.add_backlog()

    command = parser.subcommand("validate", "check the backlog; exit 1 if it has errors", _validate)
    command.add_backlog()
    command.add_argument(
        "--specs-dir", metavar="DIR", help="also check that the items' spec references exist"
    )
    command.set_defaults(validator=validate)


def show(args: Namespace, out: Output) -> None:
    item = find_item(layout_of(args), args.id)
    out.data(item)
    render_item(out, item)


def _list(args: Namespace, out: Output) -> None:
    backlog = Store(layout_of(args)).read()
    items = [
        item
        for item in backlog.items
        if args.status in (None, item.status) and args.type in (None, item.type)
    ]
    out.data(items)
    if items:
        item_table(out, items)
        out.note((_totals(items), "muted"))
    elif backlog.items:
        out.note("No item matches.")
    else:
        out.note('The backlog is empty. Add an item with `rauf backlog add --title "..."`.')


def _totals(items: list[Item]) -> str:
    labels = Counter(item.status_label for item in items)
    parts = ", ".join(f"{number:,} {label}" for label, number in labels.most_common())
    return f"{count(len(items), 'item')}: {parts}"


def _validate(args: Namespace, out: Output) -> int:
    result = args.validator(layout_of(args), args.specs_dir)
    out.data(result)
    errors = [finding for finding in result.findings if finding.severity == "error"]
    for finding in errors:
        out.line((f"error {finding.code}: ", "danger"), one_line(finding.message, 2000))
    warnings: dict[str, list[Finding]] = defaultdict(list)
    for finding in result.findings[len(errors) :]:
        warnings[finding.code].append(finding)
    for code, group in warnings.items():
        for finding in group[:_WARNINGS_SHOWN_PER_CODE]:
            out.note((f"warning {code}: ", "warning"), one_line(finding.message, 2000))
        if hidden := len(group[_WARNINGS_SHOWN_PER_CODE:]):
            out.note((f"warning {code}: ", "warning"), f"{hidden:,} more; --json lists them all.")
    totals = (
        f"{count(len(errors), 'error')}, {count(len(result.findings) - len(errors), 'warning')}"
    )
    out.note(f"The backlog is {'valid' if result.valid else 'not valid'}: {totals}.")
    return Exit.SUCCESS if result.valid else Exit.ERROR
