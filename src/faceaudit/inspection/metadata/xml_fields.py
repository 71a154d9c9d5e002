"""The fields of XMP, or of any other XML."""

import re
from xml.parsers import expat

from faceaudit.inspection.metadata.fields import Field

_SYNTAX = re.compile(r"xmlns|xml:|xsi:|rdf:parseType")


def xml_fields(content: bytes | str, place: str) -> list[Field]:
    """Prefixes are taken as they stand, since many writers leave them undeclared."""
    fields: list[Field] = []
    names: list[str] = []
    texts: list[list[str]] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        # A list's items are its field's.
        names.append(names[-1] if names and name.startswith("rdf:") else name)
        texts.append([])
        for key, value in attributes.items():
            if not _SYNTAX.match(key):
                fields.append(Field(f"{place} {names[-1] if key == 'rdf:resource' else key}", value))

    def refuse(*_: object) -> None:
        raise expat.ExpatError  # entities could fill the memory

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EntityDeclHandler = refuse
    parser.EndElementHandler = lambda _: fields.append(Field(f"{place} {names.pop()}", "".join(texts.pop())))
    parser.CharacterDataHandler = lambda text: texts[-1].append(text)
    parser.CommentHandler = lambda text: fields.append(Field(f"{place} comment", text))
    try:
        parser.Parse(content.strip(b"\0 \t\r\n") if isinstance(content, bytes) else content.strip(), True)
    except expat.ExpatError, LookupError, ValueError:
        text = content.decode(errors="replace") if isinstance(content, bytes) else content
        # What can still be made out may turn a doubt into an exposure.
        pairs = re.findall(r"""([\w:-]{1,60})(?:=["']|>)([^"'<>]+)""", text)
        fields += [Field(f"{place} {name}", value) for name, value in pairs if not _SYNTAX.match(name)]
        fields.append(Field(f"{place} (broken)", text.encode()))
    return fields
