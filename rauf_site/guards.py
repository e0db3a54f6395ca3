"""Stands before every route and socket, because whoever gets past it can run shell commands."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from django.conf import settings
from django.http import parse_cookie
from django.http.request import split_domain_port
from django.utils.crypto import constant_time_compare, salted_hmac

from loops.hosting.server import read_token
from projects.errors import Code, RaufError

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

_READS = ("GET", "HEAD", "OPTIONS")
_COOKIE_RULES = f"Path=/; Max-Age={365 * 24 * 3600}; HttpOnly; SameSite=Lax"
_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
# Swagger UI styles its elements inline.
_DOCS_POLICY = f"{_POLICY}; style-src 'self' 'unsafe-inline'"
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    # Under no-referrer, browsers would post forms with a null Origin.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@dataclass(frozen=True)
class _Request:
    method: str
    path: str
    query: list[tuple[str, str]]
    headers: dict[str, str]
    port: int

    @classmethod
    def of(cls, scope: Message) -> "_Request":
        headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
            headers[name] = f"{headers[name]}; {value}" if name in headers else value
        query = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
        return cls(
            scope.get("method", "UPGRADE"), scope["path"], query, headers, scope["server"][1]
        )

    @property
    def own_origin(self) -> str:
        return f"http://{self.headers.get('host', '')}"

    @property
    def is_api(self) -> bool:
        return self.path.startswith("/api/")

    @property
    def is_public(self) -> bool:
        public = self.path == "/api/health" or self.path.startswith(str(settings.STATIC_URL))
        return public and self.method in _READS


class Guard:
    def __init__(self, application: Application) -> None:
        self._application = application
        self._token = read_token()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        request = _Request.of(scope)
        send = _with_headers(send, request)
        try:
            _check_host(request)
            if request.method == "GET" and self._is_token(dict(request.query).get("token", "")):
                await self._sign_in(request, send)
                return
            by_cookie = settings.RAUF_AUTH and not request.is_public and self._authenticate(request)
            if request.method not in _READS:
                _check_change(request, by_cookie)
        except RaufError as error:
            await _refuse(request, error, send)
        else:
            await self._application(scope, receive, send)

    def _is_token(self, text: str) -> bool:
        return constant_time_compare(text, self._token)

    def _cookie(self, port: int) -> tuple[str, str]:
        """Browsers send it to every port of this host, so it is not the token itself."""
        value = salted_hmac("cookie", str(port), secret=self._token, algorithm="sha256")
        return f"rauf_{port}", value.hexdigest()

    def _authenticate(self, request: _Request) -> bool:
        """Returns whether it took the cookie, which a browser sends unasked."""
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_token(offered.strip()):
            return False
        name, value = self._cookie(request.port)
        cookies = parse_cookie(request.headers.get("cookie", ""))
        if constant_time_compare(cookies.get(name, ""), value):
            return True
        raise RaufError(
            Code.UNAUTHORIZED,
            "This server needs its token.",
            "In a browser, open the address that `rauf server status` prints. From a program, send "
            "`Authorization: Bearer TOKEN` with the content of $RAUF_HOME/token (~/.rauf/token).",
        )

    async def _sign_in(self, request: _Request, send: Send) -> None:
        """Trade the token for a cookie, at an address that leaves it out of history and Referer."""
        name, value = self._cookie(request.port)
        query = urlencode([pair for pair in request.query if pair[0] != "token"])
        path = quote("/" + request.path.lstrip("/"))
        headers = {
            "Location": f"{path}?{query}" if query else path,
            "Set-Cookie": f"{name}={value}; {_COOKIE_RULES}",
        }
        await _respond(send, 303, headers, "")


def _check_host(request: _Request) -> None:
    """A page whose own name has been pointed at 127.0.0.1 still sends that name."""
    if split_domain_port(request.headers.get("host", ""))[0] not in settings.ALLOWED_HOSTS:
        raise RaufError(
            Code.FORBIDDEN,
            "This server answers only to 127.0.0.1 and localhost.",
            f"Use http://127.0.0.1:{request.port}/.",
        )


def _check_change(request: _Request, by_cookie: bool) -> None:
    origin = request.headers.get("origin")
    if origin != request.own_origin and (origin is not None or by_cookie):
        raise RaufError(
            Code.FORBIDDEN,
            "Changes and sockets are accepted only from the dashboard's own pages.",
            "From a program, send the token as `Authorization: Bearer` and no Origin.",
        )
    if request.is_api and request.headers.get("x-rauf-request") != "true":
        raise RaufError(
            Code.FORBIDDEN, "A change needs the header `X-Rauf-Request: true`.", "Add it."
        )
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if int(request.headers.get("content-length") or 0) > limit:
        raise RaufError(
            Code.TOO_LARGE,
            f"The request is larger than the limit of {limit / 2**20:g} MB.",
            "Send it in parts.",
        )


def _with_headers(send: Send, request: _Request) -> Send:
    if request.method == "UPGRADE":
        return send
    policy = _DOCS_POLICY if request.path == "/api/docs" else _POLICY
    added = _encoded({**_HEADERS, "Content-Security-Policy": policy})

    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": [*message["headers"], *added]}
        await send(message)

    return send_with_headers


async def _refuse(request: _Request, error: RaufError, send: Send) -> None:
    if request.method == "UPGRADE":
        await send({"type": "websocket.close", "reason": str(error)})
        return
    if request.is_api:
        kind, body = "application/json", json.dumps({"error": error.to_json()})
    else:
        kind, body = "text/plain", f"{error.message}\n\n{error.hint}\n"
    headers = {"Content-Type": f"{kind}; charset=utf-8"}
    if error.code == Code.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    await _respond(send, error.code.http_status, headers, body)


async def _respond(send: Send, status: int, headers: dict[str, str], body: str) -> None:
    headers = {**headers, "Cache-Control": "no-store"}
    await send({"type": "http.response.start", "status": status, "headers": _encoded(headers)})
    await send({"type": "http.response.body", "body": body.encode()})


def _encoded(headers: dict[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode()) for name, value in headers.items()]
