"""Review folders of 0.2.0, which record how the release was made only in part, and in their static page."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote_to_bytes

from faceaudit.errors import InputError
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.last_run import LastRun, folder_state, made
from faceaudit.regions.box_entries import read_entries, version_of
from faceaudit.regions.review_folder import RedactionRecord, ReviewFolder


def run_of_static_page(review: ReviewFolder, release: Path) -> LastRun:
    record, source = RedactionRecord.read(review), _source(review)
    if not (record and source) or release == review.path:
        raise InputError(
            f"{review.path} does not say how the release was made. Run the same `faceaudit redact` once more, which "
            "keeps the corrections."
        )
    options = record.model_dump(include={"method", "region", "shape", "margin"}) | {"cover": "faces"}
    run = LastRun(options, {"folder": [str(source)], "out": [str(release.resolve())]})
    if not source.is_dir():
        return run
    destination = Destination(source, release, review.path)
    entries = {one.picture: one for one in read_entries(review.boxes, [source]) if one.picture}
    files = {}
    for path, output in destination.names(list(entries)).items():
        own = made(entries[path], version_of(path), output if output.exists() else None, release)
        files[entries[path].name] = own._replace(covered="") if destination.is_edited else own
    current = all(files[one.name].version == one.version for one in entries.values())
    state = folder_state(source) if current else ""
    return replace(run, files=files, source_state=state, release_state=folder_state(release))


def _source(review: ReviewFolder) -> Path | None:
    """The page links to each original that it has no copy of."""
    with suppress(OSError, ValueError, KeyError):
        script = (review.path / "review-pictures.js").read_text()
        for file in json.loads(json.loads(script[script.index("(") + 1 : script.rindex(")")]))["files"]:
            if not file["original"].startswith("originals/"):
                link = review.path.resolve() / os.fsdecode(unquote_to_bytes(file["original"]))
                return link.parents[file["name"].count("/")].resolve()
    return None
