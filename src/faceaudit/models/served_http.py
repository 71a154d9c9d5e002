"""HTTP to a model's server: the token, proxies, and how long a failing server is waited for."""

import ipaddress
import os
import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, ProxyError, ReadTimeoutError, SSLError

from faceaudit.errors import InputError

TOKEN = "FACEAUDIT_TOKEN"
REQUESTS_AT_ONCE = 16
PATIENCE = 45.0  # seconds without one answer, to any request, after which the audit stops
FIRST_WAIT = 0.05  # seconds; it doubles with each attempt
_LONGEST_WAIT, _CONNECTING = 4.0, 5.0
_QUICK_ATTEMPTS = 5
_KEPT = "the answers so far are kept"


class Refusal(Exception):
    """The server is up, but cannot process this request."""


@dataclass(frozen=True)
class Request:
    address: str
    body: bytes | None = None
    headers: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Connection:
    """Any thread may use it. All share one clock, so that all give up together."""

    def __init__(self, address: str) -> None:
        self._address, parts = address, urlsplit(address)
        self._token = os.environ.get(TOKEN, "").strip().removeprefix("Bearer ")
        if not re.fullmatch(r"[ -~]*", self._token):
            raise InputError(f"{TOKEN} holds a character that no header can carry. Set it to the bare token.")
        proxy = _proxy_for(parts)
        self.proxy = proxy.netloc.rpartition("@")[2] if proxy else None
        if proxy and self._token and parts.scheme == "http":
            raise InputError(
                f"The proxy {self.proxy} could read {TOKEN}, since {address} is not encrypted. Use https, or add "
                f"{parts.hostname} to NO_PROXY."
            )
        self._pool = urllib3.PoolManager(maxsize=REQUESTS_AT_ONCE)
        if proxy:
            login = proxy.username and unquote(f"{proxy.username}:{proxy.password or ''}")
            self._pool = urllib3.ProxyManager(
                f"{proxy.scheme}://{self.proxy}",
                proxy_headers=urllib3.make_headers(proxy_basic_auth=login or None),
                maxsize=REQUESTS_AT_ONCE,
            )
        self._reached = False
        self._accepted: Request | None = None  # the first inference that worked
        self._last_answer = 0.0
        self._unanswered_since: float | None = None  # it runs on through requests that are refused
        self._failure = ""  # why the server was given up

    def send(self, request: Request) -> Reply:
        """The server's reply of 200, after as many attempts as it takes."""
        start, attempt = self._start(), 0
        while not self._failure:
            attempt += 1
            wait = min(FIRST_WAIT * 2 ** min(attempt - 1, 16), _LONGEST_WAIT) * random.uniform(0.5, 1)
            try:
                reply = self._attempt(request, self._time_left(start))
            except HTTPError as error:
                trouble = self._trouble(error)
                if isinstance(error, SSLError) or (not self._reached and attempt >= _QUICK_ATTEMPTS):
                    raise InputError(trouble) from None
            else:
                if reply.status == 200:
                    self._accepted = self._accepted or (request if request.body else None)
                    return reply
                trouble = self._passing_trouble(reply, attempt, start)
                with suppress(InvalidHeader):
                    wait = max(wait, urllib3.Retry().parse_retry_after(reply.headers.get("Retry-After", "0")))
            if wait >= self._time_left(start):
                self._failure = self._failure or trouble
            else:
                time.sleep(wait)
        raise InputError(self._failure)

    def optional(self, request: Request) -> Reply | None:
        """One short attempt, for what a server or its gateway need not offer."""
        try:
            reply = self._attempt(request, _CONNECTING)
        except HTTPError:
            return None
        return reply if reply.status == 200 else None

    def _start(self) -> float:
        start = self._unanswered_since = self._unanswered_since or time.monotonic()
        return start

    def _time_left(self, start: float) -> float:
        return max(start, self._last_answer) + PATIENCE - time.monotonic()

    def _attempt(self, request: Request, seconds: float) -> Reply:
        allowed = max(seconds, 0.01)
        end = time.monotonic() + allowed
        credentials = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        response = self._pool.request(
            "POST" if request.body else "GET", request.address, body=request.body,
            headers={**(request.headers or {}), **credentials}, retries=False, redirect=False, preload_content=False,
            timeout=urllib3.Timeout(total=allowed, connect=_CONNECTING),
        )  # fmt: skip
        self._reached, chunks = True, []
        while chunk := response.read1(2**20):
            chunks.append(chunk)
            if time.monotonic() > end:  # a socket's timeout starts anew with every byte
                response.close()
                raise ReadTimeoutError(None, None, "its reply never ends")  # type: ignore[arg-type]
        response.release_conn()
        if response.status == 200:
            self._last_answer, self._unanswered_since = time.monotonic(), None
        return Reply(response.status, response.headers, b"".join(chunks))

    def _trouble(self, error: HTTPError) -> str:
        said = self._quoted(error)
        if isinstance(error, ProxyError):
            return (
                f"The proxy {self.proxy} does not reach {self._address} ({said}). Check it, or set NO_PROXY."
            )
        trouble = "is too slow" if isinstance(error, ReadTimeoutError) else "cannot be reached"
        return f"{self._address} {trouble} ({said}). Check the server and run again; {_KEPT}."

    def _passing_trouble(self, reply: Reply, attempt: int, start: float) -> str:
        """What to say if this reply is the last. One that waiting cannot mend is raised."""
        status, address = reply.status, self._address
        said = f"HTTP {status}: {self._quoted(reply.body.decode(errors='replace'))}"
        if 300 <= status < 400:
            raise InputError(
                f"{address} redirects (HTTP {status}), which is never followed. Give the final address."
            )
        if status in (401, 403):
            raise InputError(f"{address} refuses the caller (HTTP {status}). Put a valid token in {TOKEN}.")
        if status == 407:
            raise InputError(
                f"The proxy {self.proxy} wants a login. Write it as http://USER:PASSWORD@{self.proxy}."
            )
        if status == 501 and "/versions/" in address:
            raise InputError(
                f"{address} serves no versions ({said}), as KServe does not. Make sure that the one to audit is "
                f"deployed, and give {address.partition('/versions/')[0]}."
            )
        busy = status in (408, 429) or status > 501 or (status == 500 and attempt < _QUICK_ATTEMPTS)
        if not busy and not self._is_down(self._time_left(start)):
            raise Refusal(said)
        return f"{address} keeps answering {said}. Run again later; {_KEPT}."

    def _is_down(self, seconds: float) -> bool:
        """Servers answer a picture of the wrong size as they do when the model is gone. What once worked tells."""
        if self._accepted is None:
            return seconds <= 0
        try:
            return self._attempt(self._accepted, seconds).status != 200
        except HTTPError:
            return True

    def _quoted(self, said: object) -> str:
        """A server may echo the token."""
        return " ".join((str(said).replace(self._token, "…") if self._token else str(said)).split())[:160]


def _proxy_for(address: SplitResult) -> SplitResult | None:
    """By HTTP_PROXY, HTTPS_PROXY and NO_PROXY."""
    proxies = getproxies()
    if not (given := proxies.get(address.scheme)) or proxy_bypass(address.netloc):
        return None
    # Clusters list ranges of addresses, which urllib cannot read.
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            network = ipaddress.ip_network(entry.strip(), strict=False)
            if ipaddress.ip_address(address.hostname or "") in network:
                return None
    with suppress(ValueError):
        proxy = urlsplit(given if "://" in given else f"http://{given}")
        if proxy.scheme in ("http", "https") and proxy.hostname and proxy.port != 0:
            return proxy
    # It may hold a password, so it is not quoted.
    raise InputError(
        f"{address.scheme.upper()}_PROXY is no HTTP proxy's address. Write it as http://HOST:PORT, or add "
        f"{address.hostname} to NO_PROXY."
    )
