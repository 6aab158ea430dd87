"""--help in sections, so that a command's own options stand apart from the shared ones."""

from typing import Any

import click

from .console import Terminal
from .destinations import check_outputs


class GateOption(click.Option):
    section = "Gates, under which the exit status is 3"


class RuleOption(click.Option):
    section = "Protocol"


class RareOption(click.Option):
    section = "Rules that reproduce an evaluator's last digit"


class InputOption(click.Option):
    section = "Reading the files"


def _show_all(context: click.Context, parameter: click.Parameter, asked: bool) -> None:
    if asked:
        context.meta["help_all"] = True
        click.echo(context.get_help())
        context.exit()


class SectionedCommand(click.Command):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params.append(
            click.Option(
                ["--help-all"],
                is_flag=True,
                is_eager=True,
                expose_value=False,
                callback=_show_all,
                hidden=not any(isinstance(option, RareOption) for option in self.params),
                help="Show the rare rules too, and exit.",
            )
        )

    def invoke(self, ctx: click.Context) -> Any:
        ctx.ensure_object(Terminal).outputs = check_outputs(ctx)
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        rare = sections.pop(RareOption.section, [])
        if rare and ctx.meta.get("help_all"):
            sections[RareOption.section] = rare
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=24)
