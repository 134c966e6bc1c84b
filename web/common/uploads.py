"""Uploaded files, kept on disk until they have been added."""

import re
import shutil
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from core.errors import BadRequest, Forbidden
from indexer.add import AddResult, Progress, add
from indexer.readers.source import ReadOptions, Source
from store.client import Store

MOST_FILES = 10_000
# curl calls any file a form, so only the body shows whether it is one.
_TEXT_FORM = re.compile(rb"(\w+=[^\s&]*&)*(text|title)=\S*")


@dataclass
class Uploads:
    folder: tempfile.TemporaryDirectory[str] = field(default_factory=tempfile.TemporaryDirectory)
    names: dict[Path, str] = field(default_factory=dict)
    form: dict[str, str] = field(default_factory=dict)

    def new_file(self, name: str) -> Path:
        path = Path(self.folder.name, str(len(self.names)))  # the sender's name is never a path
        self.names[path] = name
        return path

    def add(self, store: Store, options: ReadOptions, analyze: bool, progress: Progress) -> AddResult:
        with self.folder:
            sources = [
                replace(Source.from_path(p, options), name=name, path=None) for p, name in self.names.items()
            ]
            return add(store, sources, analyze, progress)


async def receive_uploads(request: Request) -> Uploads:
    """The files of a multipart form, or else the body itself as one file."""
    if request.app.state.demo:
        raise Forbidden("The demo takes no uploads, since anyone here can read it. Use `threatsift serve`.")
    uploads = Uploads()
    content_type = request.headers.get("content-type", "")
    if content_type.startswith("multipart/form-data"):
        async with request.form(max_files=MOST_FILES) as form:
            for key, part in form.multi_items():
                if not isinstance(part, UploadFile):
                    uploads.form[key] = part
                elif part.filename or part.size:
                    with uploads.new_file(part.filename or "upload").open("wb") as file:
                        await run_in_threadpool(shutil.copyfileobj, part.file, file)
    else:
        with uploads.new_file(request.query_params.get("name", "upload")).open("wb") as file:
            async for chunk in request.stream():
                if not file.tell() and "urlencoded" in content_type and _TEXT_FORM.fullmatch(chunk):
                    raise BadRequest(
                        'Send JSON such as {"text": "..."}, the file itself, or a multipart upload.'
                    )
                file.write(chunk)
    if not uploads.names:
        raise BadRequest("No file was sent.")
    request.state.details["files"] = list(uploads.names.values())
    if batch := request.headers.get("idempotency-key"):  # tells a retry from new alerts that look alike
        uploads.names = {path: f"{batch}/{name}" for path, name in uploads.names.items()}
    return uploads
