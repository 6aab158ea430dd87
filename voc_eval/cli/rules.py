"""The options that choose a protocol and change its rules."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from ..protocol import PRESETS, RULES, SUBJECT
from ..protocol.presets import ALIASES
from .sections import RareOption, RuleOption

Command = TypeVar("Command", bound=Callable[..., Any])


def _use_threads(context: click.Context, parameter: click.Parameter, count: int | None) -> None:
    if count is not None:
        from ..kernels.threads import set_threads

        set_threads(count)
        context.call_on_close(lambda: set_threads(None))


def _once(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(given) > 1:  # click would keep the last
        raise click.BadParameter(f"Give it once, as in {parameter.opts[0]} {','.join(given)}")
    return given[0] if given else None


def rule_option(name: str) -> Callable[[Command], Command]:
    rule = RULES[name]
    form: dict[str, Any] = {"type": click.Choice(rule.values)}
    if rule.metavar:
        form = {"metavar": rule.metavar}
    elif isinstance(rule.values[0], bool):
        form = {"is_flag": True, "default": None}
    if name == "only_classes":
        form |= {"multiple": True, "callback": _once}
    section = RareOption if rule.rare else RuleOption
    return click.option(f"--{name.replace('_', '-')}", cls=section, help=rule.help, **form)


def rule_options(command: Command) -> Command:
    """Add --protocol and an option for each rule. They arrive as the keywords of `evaluate`."""
    options = [
        click.option(
            "--protocol",
            cls=RuleOption,
            type=click.Choice([*PRESETS, *ALIASES], case_sensitive=False),
            metavar="NAME",
            help=f"One of {', '.join(PRESETS)}. Default: voc2007 for a VOC2007 to VOC2009 folder,"
            " otherwise voc2012. Each of the next options changes one of its rules.",
        ),
        *map(rule_option, dict.fromkeys([*SUBJECT, *RULES])),
        click.option(
            "--threads",
            type=click.IntRange(1),
            metavar="N",
            callback=_use_threads,
            expose_value=False,
            help="Default: the CPUs that the process may use, up to 16.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command
