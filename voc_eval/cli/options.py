"""The flags that commands share, made from the rules and the reading options, and their help."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ..formats.options import CHOICES
from ..protocol import OFFERED, PRESETS
from ..protocol.keywords import READING
from ..protocol.presets import ALIASES
from .console import Terminal, flag_of
from .destinations import check_outputs

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

# The shell completes files and folders. Click checks nothing: the readers give better messages.
PATH = click.Path(readable=False)


class RuleOption(click.Option):
    section = "Protocol"


class RareOption(click.Option):
    section = "Rarely needed rules, to reproduce another evaluator exactly"


class InputOption(click.Option):
    section = "Reading the files"


def _show_all(context: click.Context, parameter: click.Parameter, asked: bool) -> None:
    if asked and not context.resilient_parsing:
        context.meta["help_all"] = True
        click.echo(context.get_help())
        context.exit()


class SectionedCommand(click.Command):
    """Its help has sections, so that its own options stand apart from the shared ones."""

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
                help="Show this message with the rarely needed rules, and exit.",
            )
        )

    def invoke(self, ctx: click.Context) -> Any:
        ctx.ensure_object(Terminal).outputs = check_outputs(ctx)
        return super().invoke(ctx)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        """Bash splits KIND=FILE and --json=FILE at the =, so FILE looks like an extra argument."""
        if incomplete.startswith("-"):
            return super().shell_complete(ctx, incomplete)
        return PATH.shell_complete(ctx, self.params[0], incomplete)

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


def _use_threads(context: click.Context, parameter: click.Parameter, count: int | None) -> None:
    if count is not None:
        from ..kernels.threads import set_threads

        set_threads(count)
        context.call_on_close(lambda: set_threads(None))


def _once(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(given) > 1:  # click would keep the last
        raise click.BadParameter(f"Give it only once, as in {parameter.opts[0]} {','.join(given)}")
    return given[0] if given else None


def rule_option(name: str) -> Decorator:
    rule = OFFERED[name]
    form: dict[str, Any] = {"type": click.Choice(rule.values)}
    if rule.metavar:
        form = {"metavar": rule.metavar}
    elif isinstance(rule.values[0], bool):
        form = {"is_flag": True, "default": None}
    if name == "only_classes":
        form |= {"type": PATH, "multiple": True, "callback": _once}
    section = RareOption if rule.rare else RuleOption
    return click.option(flag_of(name), cls=section, help=rule.help, **form)


def rule_options(command: Command) -> Command:
    """Add --protocol and an option for each rule. They arrive as the keywords of `evaluate`."""
    options = [
        click.option(
            "--protocol",
            cls=RuleOption,
            type=click.Choice([*PRESETS, *ALIASES], case_sensitive=False),
            metavar="NAME",
            help=f"The scoring rules. One of {', '.join(PRESETS)}. Default: the protocol of the "
            "ground truth's benchmark, otherwise voc2012. Each option below changes one "
            "rule.",
        ),
        *map(rule_option, OFFERED),
        click.option(
            "--threads",
            type=click.IntRange(1),
            metavar="N",
            callback=_use_threads,
            expose_value=False,
            help="The number of threads. Default: one per available CPU, up to 16.",
        ),
    ]
    return together(options)(command)


def input_option(name: str) -> Decorator:
    hint, flag = READING[name]
    form: dict[str, Any] = {"help": flag.help, "metavar": flag.metavar or None}
    if name in CHOICES:
        form["type"] = click.Choice(CHOICES[name])
        if flag.metavar:
            form["help"] += f" One of {', '.join(CHOICES[name])}."
    elif (kind := get_args(hint)[0]) in (int, float):
        form["type"] = kind
    elif flag.metavar.startswith(("FILE", "DIR")):
        form["type"] = PATH
    if flag.repeated:
        form |= {"multiple": True, "callback": lambda _context, _parameter, given: given or None}
    return click.option(flag_of(name), cls=InputOption, **form)


def input_options(command: Command) -> Command:
    return together(map(input_option, READING))(command)


def detection_options(command: Command) -> Command:
    """Add the reading options that mean the same when there is no ground truth."""
    names = [name for name, (_, flag) in READING.items() if not flag.needs_truth]
    return together(map(input_option, names))(command)


def unlisted_images_option(command: Command) -> Command:
    """Add --unknown-images where an image set decides, so that none can be taken as empty."""
    words = "Skip results for images that are not in the image set."
    return click.option("--unknown-images", type=click.Choice(["skip"]), help=words)(command)


def score_threshold_option(help: str) -> Decorator:
    def parse(_: click.Context, __: click.Parameter, given: str | None) -> float | str | None:
        try:
            return None if given is None else float(given)
        except ValueError:
            if not Path(str(given)).is_file():
                raise click.BadParameter(f"{given!r} is neither a number nor a file.") from None
            return given

    help += " For a threshold per class, give a FILE written by `thresholds --json`."
    return click.option("--score-threshold", type=PATH, metavar="S|FILE", callback=parse, help=help)


def bootstrap_options(help: str, default: int | None = None) -> Decorator:
    """Add --bootstrap and --seed."""
    resamples = click.option(
        "--bootstrap", type=click.IntRange(100, 1_000_000), default=default, metavar="N", help=help
    )
    seed = click.option(
        "--seed",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="The random seed for the bootstrap. Default: 0.",
    )
    return together([resamples, seed])


def together(options: Iterable[Decorator]) -> Decorator:
    """Return one decorator that adds the options in this order."""
    last_first = list(options)[::-1]

    def add(command: Command) -> Command:
        for option in last_first:
            command = option(command)
        return command

    return add
