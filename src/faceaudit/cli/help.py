"""Typer's commands, with `--help` in the usual notation, and no option that silently replaces itself.

Typer's own help shows Python's types, and braces around a required argument.
"""

from typing import Any

from typer.core import TyperCommand, TyperGroup


def _untyped(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if parameter.param_type_name == "argument" or parameter.is_flag:
            parameter.display_type_rich = lambda ctx: None
    return parameters


class Command(TyperCommand):
    def __init__(self, *arguments: Any, help: str, **keywords: Any) -> None:
        summary, _, self.example = help.partition("\n\n")
        super().__init__(*arguments, help=summary, **keywords)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """The example comes last, where it stays on the screen, and unpadded, so that it can be pasted."""
        super().format_help(ctx, formatter)
        formatter.write(f"\n{self.example}")

    def get_params(self, ctx: Any) -> list[Any]:
        return _untyped(super().get_params(ctx))

    def get_help_option(self, ctx: Any) -> Any:
        """It is not listed: whoever reads the list has found it."""
        option: Any = super().get_help_option(ctx)
        option.hidden = True
        return option

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Left alone, the last of two `--outputs` wins, and the first file is never audited."""
        parser = self.make_parser(ctx)
        single = {option for option in parser._long_opt.values() if option.action.startswith("store")}
        for option in single:
            option.action = option.action.replace("store", "append")
        given = parser.parse_args(args=list(args))[0]
        for option in single:
            if len(set(given.get(option.dest or "", ()))) > 1:
                flags = "/".join([*option.obj.opts, *option.obj.secondary_opts])
                ctx.fail(
                    f"{flags} takes one value, but was given several. Give one, and run again for each other."
                )
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.replace("{", "").replace("}", "") for piece in super().collect_usage_pieces(ctx)]


class Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _untyped(super().get_params(ctx))
