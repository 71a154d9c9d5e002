"""Which format a table of boxes is in."""

import json
from pathlib import Path

from faceaudit.data.files import opening
from faceaudit.data.tables import read_table, read_text
from faceaudit.errors import InputError
from faceaudit.regions.box_columns import HEADERS
from faceaudit.regions.box_rows import FILE_HEADERS, BoxRow, plain_rows
from faceaudit.regions.exports import coco, label_studio, via, yolo


def read_rows(path: Path) -> list[BoxRow]:
    if yolo.is_yolo(path):
        rows = yolo.read_yolo(path)
    elif path.suffix.lower() == ".zip":
        raise InputError(f"{path} is an archive. Unpack it, and give its table or its folder of labels.")
    elif (start := opening(path).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1]) == b"<":
        raise InputError(f"{path} is XML, which is not read. Export the boxes as COCO, YOLO or CSV.")
    else:
        rows = _from_json(path) if start in (b"{", b"[") else _from_table(path)
    if not rows:
        raise InputError(f"{path} holds no annotation. Export it again with its boxes.")
    return rows


def _from_json(path: Path) -> list[BoxRow]:
    text = read_text(path)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not well-formed JSON ({error}). Export it again.") from error
    if label_studio.is_label_studio(content):
        return label_studio.read_label_studio_json(path, content)
    return via.read_via_json(path, content) if via.is_via(content) else coco.read_coco(path, content)


def _from_table(path: Path) -> list[BoxRow]:
    table = read_table(path, [*FILE_HEADERS, *sorted(HEADERS), "annotation_id"])
    if table.find(via.SHAPES):
        return via.read_via_table(table)
    if label_studio.is_label_studio_table(table):
        return label_studio.read_label_studio_table(table)
    return plain_rows(table)
