"""The service's routes, and the status code for each kind of failure."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import FastAPI, File, HTTPException, Query, Request, Response, Security, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from ocrcli.converter import Converter
from ocrcli.core.errors import InputError, ModelError, OcrError, OutputError, UsageError, describe_bug
from ocrcli.core.options import Format
from ocrcli.core.page_range import format_ranges, ranges_of
from ocrcli.service.guard import Guard
from ocrcli.service.settings import Settings
from ocrcli.service.upload import Answer, TooManyPagesError, Upload

_CLEAN_UP_SECONDS = 2.0
_STATUS_CODES = {TooManyPagesError: 413, UsageError: 400, InputError: 422, OutputError: 422, ModelError: 503}
_REFUSALS = {
    400: "A parameter is wrong",
    401: "The key is missing or wrong",
    403: "The Host or the Origin is foreign",
    408: "The upload stalled",
    413: "The upload has too many bytes or pages",
    422: "The file cannot be read, or has nothing to give in this format",
    429: "The queue is full",
    503: "The model is unavailable",
}
_MEDIA_TYPES = {
    ".md": "text/markdown",
    ".json": "application/json",
    ".txt": "text/plain",
    ".html": "text/html",
    ".csv": "text/csv",
    ".pdf": "application/pdf",
    ".jsonl": "application/jsonl",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".zip": "application/zip",
}
# The review page, in its frame, inherits this policy and narrows it to its own script.
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data:; connect-src 'self'; frame-src blob:; base-uri 'none'; form-action 'none'",
    "X-Frame-Options": "DENY",
}
_OWN_FLAG = re.compile(r"--(password|pages|chunk-size)\b(?: or OCR_PASSWORD)?")


class Choices(BaseModel, extra="forbid"):
    format: Format = "md"
    pages: str = Field("1-", max_length=1000, description="The pages to read, as in 1-3,7,10-")
    page_markers: bool | None = Field(None, description="Mark where each page begins, in md and txt.")
    chunk_size: int | None = Field(None, description="The most characters in a chunk.")
    zip: bool = Field(
        False, description="Answer with a zip that also holds the figures, or a file for each table."
    )
    ticket: str | None = Field(None, pattern=r"^[\w-]{16,64}$", description="A random name for /progress.")


class Form(BaseModel, extra="forbid"):
    file: UploadFile = Field(description="A PDF, PNG, JPEG, TIFF, WebP, BMP or HEIC file.")
    password: str | None = Field(None, description="For an encrypted PDF.")


class Refusal(BaseModel):
    detail: str


class Progress(BaseModel):
    pages: int = Field(description="To be read. 0 until the file is open.")
    pages_done: int


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    queued: int = Field(description="Requests that are uploading, waiting or being read.")
    max_queue: int
    max_upload_mb: int
    max_pages: int


def make_app(converter: Converter, settings: Settings, warn: Callable[[str], None]) -> Guard:
    """Return the ASGI application. `warn` is told of failures that are not the client's fault."""
    app = FastAPI(
        title="ocr",
        version=version("ocrcli"),
        docs_url=None,  # both of these pages load their scripts from other sites
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: _refuse_parameter},
        form_limits={"max_files": 1},
    )
    guard = Guard(app, settings)
    threads = ThreadPoolExecutor(settings.max_queue, thread_name_prefix="ocr-request")
    by_ticket: dict[str | None, Upload] = {}
    # Only for the schema. The guard checks the key, before any of the body is read.
    with_key = [Security(HTTPBearer(auto_error=False))] if settings.key else []
    answers: dict[int | str, dict[str, Any]] = {
        200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}
    }
    answers |= {code: {"model": Refusal, "description": why} for code, why in _REFUSALS.items()}

    @app.post("/convert", response_class=Response, responses=answers, dependencies=with_key)
    async def convert(
        request: Request, choices: Annotated[Choices, Query()], form: Annotated[Form, File()]
    ) -> Response:
        """Read one document, and answer with the result."""
        upload = by_ticket[choices.ticket] = Upload(converter, settings.max_pages)
        options = choices.model_dump(include={"pages", "page_markers", "chunk_size"}, exclude_none=True)
        work = partial(upload.convert, form.file.file, form.file.filename, choices.format, choices.zip)
        leaving = asyncio.ensure_future(request.receive())  # the body has been read, so only that can come
        leaving.add_done_callback(lambda _: upload.stop())
        running = threads.submit(work, password=form.password, **options)
        try:
            return _response(await asyncio.wrap_future(running))
        except asyncio.CancelledError:  # by a second Ctrl-C. The process ends next, and must leave no upload
            upload.stop()
            wait([running], _CLEAN_UP_SECONDS)
            raise
        except Exception as error:
            code = next((code for kind, code in _STATUS_CODES.items() if isinstance(error, kind)), 500)
            detail = str(error) if isinstance(error, OcrError) else describe_bug(error)
            if code >= 500 and not leaving.done():
                if converter.options.verbose and code == 500:
                    raise
                warn(detail)
            return JSONResponse({"detail": _OWN_FLAG.sub(_as_parameter, detail)}, code)
        finally:
            leaving.cancel()
            by_ticket.pop(choices.ticket, None)

    @app.get("/progress/{ticket}", responses={404: {"model": Refusal}}, dependencies=with_key)
    async def progress(ticket: str) -> Progress:
        """Say how far the conversion with this ticket has come."""
        if not (upload := by_ticket.get(ticket)):
            raise HTTPException(404, "No conversion with this ticket is running.")
        return Progress(pages=upload.pages, pages_done=upload.pages_done)

    @app.get("/health")
    async def health() -> Health:
        """Say that the service is up, how busy it is, and what its limits are."""
        limits = {name: getattr(settings, name) for name in ("max_queue", "max_upload_mb", "max_pages")}
        return Health(queued=guard.queued, **limits)

    @app.get("/", include_in_schema=False)
    async def upload_page() -> HTMLResponse:
        return HTMLResponse(
            files("ocrcli.service").joinpath("upload.html").read_bytes(), headers=_PAGE_HEADERS
        )

    return guard


def _response(answer: Answer) -> Response:
    doubted = {"Suspect": answer.summary.suspect_pages, "Failed": answer.summary.failed_pages}
    headers = {
        f"OCR-{kind}-Pages": format_ranges(ranges_of(pages)) for kind, pages in doubted.items() if pages
    }
    headers |= {
        "OCR-Status": "failed" if doubted["Failed"] else "suspect" if doubted["Suspect"] else "ok",
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(answer.name)}",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(answer.data, headers=headers, media_type=_MEDIA_TYPES[Path(answer.name).suffix])


async def _refuse_parameter(_: Request, error: RequestValidationError) -> Response:
    """Answer in one line, as for every other failure. FastAPI's own answer would quote the whole form."""
    problem = error.errors()[0]
    place, name = "form field" if problem["loc"][0] == "body" else "parameter", problem["loc"][-1]
    if problem["type"] == "extra_forbidden":
        detail = f"There is no {place} `{name}`. /openapi.json lists them."
    elif problem["loc"][0] == "body" and name != "password":
        detail = "Send the document as the multipart field `file`, as in curl -F file=@scan.pdf."
    else:
        detail = f"Bad {place} `{name}`. {problem['msg'].replace('Input should', 'It should')}."
    return JSONResponse({"detail": detail}, 400)


def _as_parameter(flag: re.Match[str]) -> str:
    return f"`{flag[1].replace('-', '_')}`"
