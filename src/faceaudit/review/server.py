"""The review's web server. It shows originals, so it answers only on loopback, and only under its token."""

import json
import secrets
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from faceaudit.errors import InputError
from faceaudit.regions.box_edits import Edit
from faceaudit.regions.kinds import REGION_KINDS
from faceaudit.review import pixels
from faceaudit.review.session import Session

LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Asked(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Edits(_Asked):
    edits: list[Edit]


class _View(_Asked):
    side: Literal["original", "result"] = "original"
    seconds: float = 0
    whole: bool = False
    playing: bool = False


class _Tile(_Asked):
    seconds: float = 0
    x1: float
    y1: float
    side: float = Field(gt=0, le=2**15)


def application(session: Session, token: str) -> Starlette:
    def path_of(request: Request, side: str = "original") -> Path:
        if not (file := session.files.get(request.path_params["id"])):
            raise HTTPException(404, "This release has no such file.")
        if side == "result":
            if not (file.made and file.made.output):
                raise InputError("It is not in the release.")
            return session.destination.out / file.made.output
        if not (file.entry.picture and pixels.has_version(file.entry.picture, file.version)):
            raise InputError("This file has moved or changed. Update the release to see it.")
        return file.entry.picture

    def view(request: Request) -> Response:
        asked = _View.model_validate(request.query_params)
        shown, (width, height) = pixels.view(path_of(request, asked.side), asked.seconds, asked.whole)
        kind = "jpeg" if asked.playing or shown.shape[:2] != (height, width) else "png"
        return Response(pixels.encoded(shown, kind), 200, {"X-Size": f"{width} {height}"}, f"image/{kind}")

    def tile(request: Request) -> Response:
        asked = _Tile.model_validate(request.query_params)
        around = asked.x1, asked.y1, asked.x1 + asked.side, asked.y1 + asked.side
        shown = pixels.tile(path_of(request), asked.seconds, around)
        return Response(pixels.encoded(shown, "png"), media_type="image/png")

    def timing(request: Request) -> Response:
        video = pixels.player(path_of(request)).video
        return _json({"times": video.times.round(3).tolist(), "aspect": float(video.pixel_aspect)})

    def listing(request: Request) -> Response:
        return _json(session.listing() | {"kinds": {name: one.plural for name, one in REGION_KINDS.items()}})

    async def edit(request: Request) -> Response:
        edits = _Edits.model_validate_json(await request.body()).edits
        for mark in (mark for one in edits for mark in set(one.after.marks) - set(one.before.marks)):
            mark.check()
        return _json(await run_in_threadpool(session.edit, edits))

    def update(request: Request) -> Response:
        session.start_update()
        return _json(session.status())

    routes = [
        Route("/files", listing),
        Route("/files/{id}/view", view),
        Route("/files/{id}/tile", tile),
        Route("/files/{id}/timing", timing),
        Route("/status", lambda request: _json(session.status())),
        Route("/edit", edit, methods=["POST"]),
        Route("/update", update, methods=["POST"]),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True)),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=partial(_guard, token))],
        exception_handlers={InputError: partial(_refusal, 409), ValidationError: partial(_refusal, 400)},
    )


async def _guard(token: str, request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Any port is ours, since a tunnel may start at another."""
    host, given = request.headers.get("host", ""), request.scope["path"].lstrip("/").partition("/")[0]
    ours = (
        host.partition(":")[0] in (LOOPBACK, "localhost")
        and request.headers.get("origin") in (None, f"http://{host}")
        and secrets.compare_digest(given.encode(errors="replace"), token.encode())
    )
    refusal = PlainTextResponse("Open the whole address that `faceaudit review` printed.", 403)
    response = await answer(request) if ours else refusal
    response.headers.update(_HEADERS)
    return response


def _refusal(code: int, request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error).encode(errors="replace"), code)


def _json(content: object) -> Response:
    """In ASCII, so that a name which is no valid Unicode gets through."""
    return Response(json.dumps(content, default=vars, separators=(",", ":")), media_type="application/json")
