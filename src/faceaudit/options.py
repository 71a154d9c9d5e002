"""Options declared once, as the fields of a dataclass, for the command line and the Python API alike."""

import inspect
import os
from collections.abc import Callable
from dataclasses import MISSING, Field, field, fields, is_dataclass
from functools import wraps
from operator import attrgetter
from typing import Any

type PathLike = str | os.PathLike[str]


REQUIRED: Any = MISSING


def option(
    metavar: str | None,
    help: str,
    default: Any = None,
    *,
    flag: str | None = None,
    panel: str | None = None,
    typed_as: Any = None,
) -> Any:
    """A field that `--help` can describe. `typed_as` is its type on the command line, if Python accepts more."""
    described = {"metavar": metavar, "help": help, "flag": flag, "panel": panel, "typed_as": typed_as}
    return field(default=default, metadata=described)


def with_option_groups[Returned](
    function: Callable[..., Returned], annotate: Callable[[Field[Any]], Any] = attrgetter("type")
) -> Callable[..., Returned]:
    """Callers give each field of a dataclass parameter as a keyword, and the function receives the dataclass."""
    declared = inspect.signature(function)
    groups: dict[str, Any] = {
        name: p.annotation for name, p in declared.parameters.items() if is_dataclass(p.annotation)
    }
    parameters = [p for name, p in declared.parameters.items() if name not in groups] + [
        inspect.Parameter(
            member.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if member.default is MISSING else member.default,
            annotation=annotate(member),
        )
        for group in groups.values()
        for member in fields(group)
    ]
    signature = declared.replace(parameters=parameters)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Returned:
        given = signature.bind(*arguments, **keywords).arguments
        built = {
            name: group(**{f.name: given.pop(f.name) for f in fields(group) if f.name in given})
            for name, group in groups.items()
        }
        return function(**given, **built)

    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": declared.return_annotation}
    return call
