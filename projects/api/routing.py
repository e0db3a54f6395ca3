"""What every route shares: the envelope, paging, and finding the project that it is about."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, Generic, TypeVar, get_origin
from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from projects.api.root import current_root
from projects.errors import Code, RaufError
from projects.layout import Layout
from projects.lookup import layout_by_id, project_by_id
from projects.schema import Record

_View = TypeVar("_View", bound=Callable[..., Any])
_Data = TypeVar("_Data")


class Body(Record):
    """A misspelt key is refused, since ignoring it could start a run without its limit."""

    model_config = ConfigDict(extra="forbid")


class BacklogBody(Body):
    backlog_root: str | None = Field(None, description="The directory of another backlog.")


class Problem(Record):
    code: Code
    message: str
    details: dict[str, Any] | None = None


class Failure(Record):
    error: Problem


class Envelope(BaseModel, Generic[_Data]):
    data: _Data


class _WhichBacklog(Record):
    backlog: str | None = Field(None, description="The directory of another backlog.")
    backlog_root: str | None = Field(None, description="The same as `backlog`.")


class _Paging(Record):
    limit: int | None = Field(None, ge=1, description="The header X-Total-Count has the total.")
    offset: int = Field(0, ge=0)


_FAILURES = dict.fromkeys({code.http_status for code in Code}, Failure)


class Routes:
    """A view returns the envelope's `data`, and its return type is the schema.

    A view with a `project` or `layout` parameter gets the one that the path's `{id}` names. A list
    is paged, and so is the field of a record that `paged` names.
    """

    def __init__(self, tag: str) -> None:
        self.router = Router(tags=[tag])
        self.get = partial(self._route, "GET")
        self.post = partial(self._route, "POST")
        self.put = partial(self._route, "PUT")
        self.delete = partial(self._route, "DELETE")

    def _route(
        self, method: str, path: str, status: int = 200, paged: str | None = None
    ) -> Callable[[_View], _View]:
        def register(view: _View) -> _View:
            returned = inspect.signature(view).return_annotation
            self.router.add_api_operation(
                path,
                [method],
                _adapted(view, status, paged, is_read=method == "GET"),
                response={status: _envelope(returned), **_FAILURES},
                operation_id=view.__name__,
                by_alias=True,
            )
            return view

        return register


def respond(content: dict[str, Any], status: int) -> HttpResponse:
    body = json.dumps(content, separators=(",", ":"), default=Record.to_json)
    headers = {"Cache-Control": "no-store"}
    return HttpResponse(body, status=status, content_type="application/json", headers=headers)


@cache
def _envelope(data: Any) -> Any:
    return Envelope[data]


def _adapted(
    view: Callable[..., Any], status: int, paged: str | None, is_read: bool
) -> Callable[..., Any]:
    """`view` as ninja wants it: with a request, and with only what a client sends as parameters."""
    signature = inspect.signature(view)
    wanted = signature.parameters
    added: dict[str, Any] = {}
    if "project" in wanted or "layout" in wanted:
        added["id"] = str
    if "layout" in wanted:
        added["which"] = Query[_WhichBacklog]
    if is_read and (paged or get_origin(signature.return_annotation) is list):
        added["paging"] = Query[_Paging]

    @wraps(view)
    def adapted(request: HttpRequest, **values: Any) -> HttpResponse:
        project_id, which, paging = (values.pop(key, None) for key in ("id", "which", "paging"))
        if "project" in wanted:
            values["project"] = _project(request, project_id)
        if "layout" in wanted:
            in_body = getattr(values.get("body"), "backlog_root", None)
            backlog = in_body or which.backlog or which.backlog_root
            values["layout"] = _layout(request, project_id, backlog)
        data = view(**values)
        return _page(data, paged, paging) if paging else respond({"data": data}, status)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter("request", inspect.Parameter.POSITIONAL_OR_KEYWORD),
        *(inspect.Parameter(name, keyword, annotation=kind) for name, kind in added.items()),
        *(_sent(p) for p in wanted.values() if p.name not in ("project", "layout")),
    ]
    adapted.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return adapted


def _sent(parameter: inspect.Parameter) -> inspect.Parameter:
    """A body that requires nothing may be left out."""
    model = parameter.annotation
    parameter = parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
    if parameter.name == "body" and issubclass(model, Body):
        with suppress(ValidationError):
            return parameter.replace(default=model())
    return parameter


def _page(data: Any, field: str | None, paging: _Paging) -> HttpResponse:
    entries = getattr(data, field) if field else data
    page = entries[paging.offset :][: paging.limit]
    response = respond({"data": data.model_copy(update={field: page}) if field else page}, 200)
    response["X-Total-Count"] = len(entries)
    return response


def _project(request: HttpRequest, project_id: str) -> Path:
    return _expected(request, project_by_id(current_root(), project_id))


def _layout(request: HttpRequest, project_id: str, backlog: str | None) -> Layout:
    layout = layout_by_id(current_root(), project_id, backlog)
    _expected(request, layout.project)
    return layout


def _expected(request: HttpRequest, project: Path) -> Path:
    """A client can say which directory it means, in case another of that name is in the root."""
    meant = unquote(request.headers.get("X-Rauf-Project-Path", ""))
    if meant and ("\0" in meant or Path(meant).resolve() != project):
        raise RaufError(
            Code.PROJECT_MISMATCH,
            f"On this server, that id is {project}, not {meant}.",
            "Start the server with the root that holds your project.",
        )
    return project
