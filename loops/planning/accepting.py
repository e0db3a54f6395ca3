"""Turns a plan into items of the backlog."""

import hashlib

from backlog import history
from backlog.changes import NewItem
from backlog.items import Item
from backlog.store import Store
from loops.planning.plan import Plan, PlannedItem, check_plan, known_origins
from projects.errors import Code, RaufError
from projects.layout import Layout
from projects.text import listing, one_line, printable


def accept(layout: Layout, plan: Plan) -> list[Item]:
    """Add all of its items in one write, or none. The same plan is never added twice."""
    content = "".join(item.model_dump_json() for item in plan.items)
    prefix = f"plan:{hashlib.sha256(content.encode()).hexdigest()[:16]}:"
    with Store(layout).edit() as backlog:
        known = known_origins(layout, backlog)
        check_plan(plan, known)
        if earlier := [item_id for item_id, origin in known.items() if origin.startswith(prefix)]:
            raise RaufError(
                Code.CONFLICT,
                f"This plan has already been added, as {listing(earlier)}.",
                "See `rauf backlog list`.",
            )
        names = (item.name for item in plan.items)
        ids = dict(zip(names, history.unused_ids(backlog, known), strict=False))
        return [
            backlog.add(
                _new_item(item, ids).stored(ids[item.name], []) | {"origin": prefix + item.name}
            )
            for item in plan.items
        ]


def _new_item(item: PlannedItem, ids: dict[str, str]) -> NewItem:
    fields = {
        "type": item.type,
        "priority": item.priority,
        "title": one_line(item.title, 1000),
        "description": printable(item.description),
        # As they are: cleaning one could uncover a `$ ` that was never shown as a command.
        "acceptance_criteria": item.acceptance_criteria,
        "depends_on": [ids.get(other, other) for other in item.depends_on],
    }
    return NewItem.checked(fields, f"The item {item.name}")
