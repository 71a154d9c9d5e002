"""Turning groups of options into Typer's, and the options that only commands share."""

from dataclasses import Field, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from faceaudit.options import REQUIRED, option

OUTPUT, REDACTION, DEPLOYMENT = "Output", "The redaction", "How the model is deployed"
METHODS = (
    "blur[:KERNEL], pixelate[:BLOCK], black-box, k-same[:K], k-same-eigen[:K], k-same-net[:K] or generative"
)


def argument(metavar: str, help: str, default: Any = REQUIRED) -> Any:
    """A field that is given by its position."""
    return option(metavar, help, default, flag="")


def for_typer(member: Field[Any]) -> Any:
    described = member.metadata
    kind = described["typed_as"] | None if described["typed_as"] else member.type
    shown = {"metavar": described["metavar"], "help": described["help"]}
    if described["flag"] == "":
        return Annotated[kind, Argument(**shown)]
    flag = described["flag"] or f"--{member.name.replace('_', '-')}"
    return Annotated[kind, Option(flag, rich_help_panel=described["panel"], **shown)]


def keywords(*groups: object) -> dict[str, Any]:
    """The options as the library's functions take them."""
    return {name: given for group in groups for name, given in vars(group).items()}


@dataclass(kw_only=True)
class ReportFiles:
    reports: list[Path] | None = option(
        "FILE", "Also write a .html, .md or .xml report. Repeats.", flag="--report", panel=OUTPUT
    )


@dataclass(kw_only=True)
class ResultFiles(ReportFiles):
    json: Path | None = option("FILE", "Save the result; - prints it instead.", panel=OUTPUT)


@dataclass(kw_only=True)
class DeploymentOptions:
    enrolled: Path | None = option(
        "DIR|FILE", "For an embedding model: a folder per person, or a file of templates.", panel=DEPLOYMENT
    )
    head: Path | None = option("FILE", "A class head that was saved apart, or its shards.", panel=DEPLOYMENT)
    outputs: Path | None = option("FILE", "Recorded outputs, in place of --model.", panel=DEPLOYMENT)


@dataclass(kw_only=True)
class AttributeOptions:
    attribute: list[str] = option(
        "NAME|FILE",
        "gender, eyeglasses, hair_color, racial_appearance, your own, or a TOML file of them. Repeats.",
        REQUIRED,
    )
    values: list[str] | None = option(
        "NAME[=PHRASE]",
        "One of its values, and the words for it. Repeats.",
        flag="--value",
        panel="An attribute of your own",
    )


@dataclass(kw_only=True)
class RedactionOptions:
    region: str = option("face|head", "head adds the hair and ears.", "face", panel=REDACTION)
    shape: str = option("rectangle|ellipse", "The mask's shape.", "rectangle", panel=REDACTION)
    diffusion_model: str | None = option(
        "ID|DIR", "Draws the faces of generative and k-same-net.", panel=REDACTION
    )


def limit_option() -> Any:
    return option("X", "The limit: 0 is guessing, 1 is full disclosure.")


def margin_option(default: float) -> Any:
    return option("X", "Added on every side, as a share of the face.", default, panel=REDACTION)
