"""Access control: the token, the Host and Origin checks, and the security headers of every reply."""

import secrets
from collections.abc import Iterable
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ADDRESS = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = (
    "This needs the dashboard's token. Open the address that `agent-memory dashboard` printed, "
    "or send its token as `Authorization: Bearer TOKEN`."
)


class Access:
    """The secrets of one run."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.token = secrets.token_urlsafe(32)
        self.cookie = f"atlas_{port}"  # a browser shares its cookies among a host's ports
        self.hosts = [name if port == 80 else f"{name}:{port}" for name in (ADDRESS, "localhost")]
        self._single_use: str | None = None

    def url(self, token: str | None = None) -> str:
        return f"http://{self.hosts[0]}/?token={token or self.token}"

    def single_use_url(self) -> str:
        """For a browser's command line, which other users of the machine can read."""
        self._single_use = secrets.token_urlsafe(32)
        return self.url(self._single_use)

    def admits(self, offered: Iterable[str]) -> bool:
        return any(_same(each, self.token) for each in offered)

    def redeems(self, offered: str) -> bool:
        if self._single_use and _same(offered, self._single_use):
            self._single_use = None
            return True
        return False


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # Forgotten text must not live on in a browser's cache.
                headers["Cache-Control"] = "no-cache" if scope["path"].startswith("/static/") else "no-store"
            await send(message)

        answer = self._intercept(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        access, host = self._access, request.headers.get("host", "").lower()
        if host not in access.hosts:
            return _refusal(request, 403, f"The dashboard answers only as {' or '.join(access.hosts)}.")
        origin = request.headers.get("origin")
        if origin not in (None, f"http://{host}"):
            return _refusal(request, 403, "The dashboard takes no requests from other sites' pages.")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        in_url = request.query_params.get("token", "")
        is_reading = request.method in ("GET", "HEAD")
        if in_url and is_reading and (access.admits([in_url]) or access.redeems(in_url)):
            return self._log_in(request, host)
        if scheme.lower() == "bearer" and access.admits([bearer.strip()]):
            return None
        if not access.admits([request.cookies.get(access.cookie, "")]):
            return _refusal(request, 401, _NO_TOKEN)
        if not is_reading and origin is None:
            return _refusal(request, 403, "With the cookie, a change needs an Origin. Send the bearer header instead.")
        return None

    def _log_in(self, request: Request, host: str) -> Response:
        """Trade the token in the URL for a cookie."""
        query = request.url.remove_query_params("token").query
        url = f"http://{host}{quote(request.scope['path'])}"
        response = RedirectResponse(f"{url}?{query}" if query else url, 303)
        response.set_cookie(self._access.cookie, self._access.token, httponly=True, samesite="strict")
        return response


def _same(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(errors="replace"), secret.encode())


def _refusal(request: Request, status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    if request.scope["path"].startswith("/api/"):
        kind = "Unauthorized" if status == 401 else "Forbidden"
        return JSONResponse({"error": kind, "message": message}, status, headers)
    return PlainTextResponse(f"{message}\n", status, headers)
