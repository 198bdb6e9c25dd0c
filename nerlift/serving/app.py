"""The HTTP application. It never logs a request's text, and never repeats it in an error."""

import json
import logging
import traceback
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from nerlift.errors import NerliftError
from nerlift.formats.writing.jsonl import json_bytes
from nerlift.serving.batching import Batcher
from nerlift.serving.label_studio import project_of
from nerlift.tagging.prediction import Tagged
from nerlift.tagging.tagger import Tagger

log = logging.getLogger(__name__)

MOST_BYTES, MOST_TEXTS, MOST_CHARACTERS, MOST_REQUESTS = 8_000_000, 10_000, 1_000_000, 256


class _TagRequest(msgspec.Struct, forbid_unknown_fields=True):
    texts: list[str]
    min_score: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0


class _SetupRequest(msgspec.Struct):
    schema: str | None = None


class _PredictRequest(msgspec.Struct):
    tasks: list[Any]
    label_config: str | None = None


def make_app(tagger: Tagger, version: str = "nerlift", hosts: Sequence[str] = ("*",)) -> Starlette:
    """Return an ASGI application.

    Args:
        version: The name that Label Studio shows for the model's predictions.
        hosts: The names that a request may call the server by.
    """
    service = _Service(tagger, version)
    routes = [
        *(Route(path, service.health) for path in ("/", "/health")),
        Route("/tag", service.guarded(service.tag), methods=["POST"]),
        Route("/setup", service.guarded(service.setup), methods=["POST"]),
        Route("/predict", service.guarded(service.predict), methods=["POST"]),
        Route("/webhook", service.ignore, methods=["POST"]),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[*hosts], www_redirect=False)],
        exception_handlers={HTTPException: _refusal},
    )


class _Service:
    def __init__(self, tagger: Tagger, version: str) -> None:
        self.labels, self.version, self.batcher, self.open_requests = (
            tagger.labels,
            version,
            Batcher(tagger),
            0,
        )

    async def health(self, _: Request) -> Response:
        return _json({"status": "UP", "model_class": "nerlift", "labels": self.labels})

    async def ignore(self, _: Request) -> Response:
        """Label Studio reports each new annotation, for a backend that learns as it goes."""
        return _json({"status": "ok"})

    async def tag(self, request: Request) -> Any:
        asked = await _parsed(request, _TagRequest, '{"texts": ["..."], "min_score": 0.5}')
        return {
            "entities": [
                [entity._asdict() for entity in tagged.entities if (entity.score or 0) >= asked.min_score]
                for tagged in await self._tagged(asked.texts)
            ]
        }

    async def setup(self, request: Request) -> Any:
        project_of((await _parsed(request, _SetupRequest, '{"schema": "<View>..."}')).schema, self.labels)
        return {"model_version": self.version}

    async def predict(self, request: Request) -> Any:
        asked = await _parsed(request, _PredictRequest, '{"tasks": [{"data": {"text": "..."}}]}')
        project = project_of(asked.label_config, self.labels)
        found = await self._tagged([*map(project.text_of, asked.tasks)])
        return {"results": [project.prediction(each, n, self.version) for n, each in enumerate(found)]}

    async def _tagged(self, texts: Sequence[str]) -> list[Tagged]:
        if len(texts) > MOST_TEXTS or sum(map(len, texts)) > MOST_CHARACTERS:
            raise HTTPException(
                413, f"A request can have {MOST_TEXTS:,} texts and {MOST_CHARACTERS:,} characters. Split it."
            )
        return await self.batcher.predict(texts)

    def guarded(
        self, handle: Callable[[Request], Awaitable[Any]]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            if self.open_requests >= MOST_REQUESTS:
                raise HTTPException(
                    503, f"{MOST_REQUESTS} requests are waiting. Try again.", {"Retry-After": "1"}
                )
            self.open_requests += 1
            try:
                return _json(await handle(request))
            except HTTPException:
                raise
            except (NerliftError, ClientDisconnect) as error:
                raise HTTPException(422, str(error)) from None
            except Exception as error:
                # The error's own words may quote the text.
                place = "".join(traceback.format_tb(error.__traceback__))
                log.error("A request failed with %s, in:\n%s", type(error).__name__, place)
                raise HTTPException(
                    500, "The text could not be tagged. The server's log says where."
                ) from None
            finally:
                self.open_requests -= 1

        return respond


async def _parsed[T](request: Request, kind: type[T], form: str) -> T:
    too_large = HTTPException(413, f"A request can have {MOST_BYTES:,} bytes. Split it.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            raise too_large
    try:
        # JavaScript cuts text in the middle of an emoji, and msgspec's own parser refuses the halves.
        return msgspec.convert(json.loads(body), kind)
    except ValueError, msgspec.ValidationError, RecursionError:
        raise HTTPException(400, f"The body must be JSON in UTF-8, of the form {form}.") from None


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(json_bytes(content), status, headers, "application/json")


async def _refusal(_: Request, error: Any) -> Response:
    return _json({"error": error.detail}, error.status_code, error.headers)
