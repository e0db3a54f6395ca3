"""The forms and actions that change a backlog."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.http import HttpRequest, HttpResponse

from backlog import archive, editing
from backlog.changes import ItemChanges
from backlog.importing import Source, import_items, read_issues, read_source
from backlog.web.forms import EditForm, ImportForm, ItemForm
from backlog.web.reading import current_backlog
from projects.errors import Code, RaufError
from projects.text import count, listing
from projects.web.forms import words
from projects.web.pages import Place, action, notify, page, show


@page
def add(request: HttpRequest, place: Place) -> HttpResponse:
    form = ItemForm.of(request)
    if added := form.submit(lambda _: editing.add_items(place.layout, [form.new_item()])):
        return notify(f"Added item {added[0].id}.")
    return show(request, place, "backlog/item_form.html", form=form)


@page
def edit(request: HttpRequest, place: Place, item_id: str) -> HttpResponse:
    backlog = current_backlog(place.layout)
    item, revision = backlog.get(item_id), editing.revision(backlog.stored_item(item_id))
    form = EditForm.of(request, item=item, revision=revision)
    if form.submit(
        lambda typed: editing.edit_item(place.layout, item_id, form.changes(), typed["revision"])
    ):
        return notify(f"Saved item {item_id}.")
    stale = request.POST.get("revision", revision) != revision
    return show(request, place, "backlog/item_form.html", form=form, item=item, stale=stale)


@action
def change_items(request: HttpRequest, place: Place) -> HttpResponse:
    """One change to each selected item. A refusal of one does not hold back the others."""
    verb, change = _change(place, request.POST.get("change", ""))
    done, refusals, stranded = [], [], set()
    for item_id in request.POST.getlist("item"):
        try:
            stranded |= set(getattr(change(item_id), "stranded_ids", ()))
            done.append(item_id)
        except RaufError as error:
            refusals.append(error.message)
    if not done:
        return notify(listing(refusals, 3) or "Select an item first.", "danger")
    if waiting := sorted(stranded - set(done)):
        refusals.append(f"Still waiting for a deleted item: {listing(waiting)}.")
    message = " ".join([f"{verb} {count(len(done), 'item')}.", *refusals])
    leave = place.url("backlog") if "leave" in request.POST else None
    return notify(message, "warning" if refusals else "success", go=leave)


@action
def sweep(request: HttpRequest, place: Place) -> HttpResponse:
    swept = archive.sweep(place.layout).archived_count
    return notify(f"Archived {count(swept, 'done item')}." if swept else "No item is done yet.")


@action
def purge(request: HttpRequest, place: Place) -> HttpResponse:
    purged = archive.purge(place.layout, request.POST.get("month", ""))
    return notify(f"Deleted {count(purged.purged_count, 'month')} of the archive.")


@page
def import_tasks(request: HttpRequest, place: Place) -> HttpResponse:
    form = ImportForm.of(request)
    dry_run = "confirm" not in request.POST
    result = form.submit(lambda typed: import_items(place.layout, _source(place, typed), dry_run))
    if result and not dry_run:
        return notify(f"Imported {count(len(result.items), 'item')}.", go=place.url("backlog"))
    return show(request, place, "backlog/import.html", form=form, result=result)


def _change(place: Place, name: str) -> tuple[str, Callable[[str], object]]:
    if name == "unblock":
        return "Requeued", lambda item_id: editing.unblock(place.layout, item_id)
    if name == "delete":
        return "Deleted", lambda item_id: editing.delete_item(place.layout, item_id)
    changes = ItemChanges.checked({"priority": name}, "The change")
    return "Reprioritised", lambda item_id: editing.edit_item(place.layout, item_id, changes)


def _source(place: Place, typed: dict[str, Any]) -> Source:
    if typed["github"]:
        return read_issues(place.layout.project, typed["repository"], words(typed["labels"]))
    with TemporaryDirectory() as folder:
        # Its name tells its format, and lets a second import recognise it.
        path = Path(folder) / typed["file"].name
        with path.open("wb") as file:
            file.writelines(typed["file"].chunks())
        try:
            return read_source(path)
        except RaufError as error:
            raise RaufError(Code.VALIDATION_ERROR, str(error).replace(f"{folder}/", "")) from None
