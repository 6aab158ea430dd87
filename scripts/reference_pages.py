"""Make the manual's pages on the commands, the presets and the Python interface from the code.

`python -m scripts.update_docs` writes them. This file is also a hook of MkDocs.
"""

import ast
import inspect
import json
import re
import shlex
import textwrap
from pathlib import Path

import click

import voc_eval
from voc_eval import cocoeval, curves
from voc_eval.cli import commands
from voc_eval.cli.options import InputOption, RareOption, RuleOption
from voc_eval.protocol.presets import ALIASES, ROWS
from voc_eval.report import plots

ROOT = Path(__file__).resolve().parents[1]
NOTE = "<!-- `python -m scripts.update_docs` writes this page from the code. -->"
SHARED = {
    RuleOption: "Protocol options",
    RareOption: "Rare protocol options",
    InputOption: "Reading options",
}
PUBLIC = {
    "voc_eval": [name for name in voc_eval.__all__ if name != "curves"],
    "voc_eval.curves": curves.__all__,
    "voc_eval.report.plots": plots.__all__,
    "voc_eval.cocoeval": cocoeval.__all__,
    "voc_eval.training.lightning": ["MeanAveragePrecisionCallback"],
    "voc_eval.training.huggingface": ["ComputeMetrics"],
    "voc_eval.training.torchmetrics": ["MeanAveragePrecision"],
    "voc_eval.training.ultralytics": ["add_metric"],
}
SUMMARIES = {  # of the names that have no docstring
    "Outcome": "What became of a detection, as listed in `Matches.outcome`.",
    "PRESETS": "The `Protocol` of each preset, by name.",
}
SHOWN_WHOLE = [*SUMMARIES, "Matches", "Submission"]  # no docstring lists their fields


def joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


def table(heading: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [heading, ("---",) * len(heading), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def prose(text: str) -> str:
    """Return a help text as one line of Markdown."""
    parts = re.split(r"(`[^`]*`|(?<![\w-])--[a-z][\w-]*)", " ".join(text.split()))
    parts[::2] = [re.sub("<(?!=)", "&lt;", part).replace("*", r"\*") for part in parts[::2]]
    parts[1::2] = [f"`{part.strip('`')}`" for part in parts[1::2]]
    return "".join(parts)


def help_of(command: click.Command) -> str:
    paragraphs = []
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        if paragraph.startswith("\b"):  # click's mark for lines that it must not join
            lines = textwrap.dedent(paragraph.partition("\n")[2])
            paragraphs.append(
                f"```{'sh' if lines.startswith('voc-eval') else 'text'}\n{lines}\n```"
            )
        else:
            paragraphs.append(prose(paragraph))
    return "\n\n".join(paragraphs)


def options_of(command: click.Command) -> dict[str, click.Parameter]:
    """Return each option by its entry in a list."""
    entries = {}
    for option in command.params:
        listed = isinstance(option, click.Option) and option.name != "help_all"
        if listed and (record := option.get_help_record(click.Context(command))):
            entries[f"- `{record[0]}`: {prose(record[1])}"] = option
    return entries


def command_section(name: str, shared: dict[str, list[str]]) -> str:
    command = commands.get_command(click.Context(commands), name)
    usage = " ".join(["voc-eval", name, *command.collect_usage_pieces(click.Context(command))])
    own, also = options_of(command), []
    for title, entries in shared.items():
        link = f"[{title.lower()}](#{title.lower().replace(' ', '-')})"
        flags = [f"`{own.pop(entry).opts[0]}`" for entry in entries if entry in own]
        if len(flags) == len(entries):
            also.append(f"- All the {link}.")
        elif flags:
            also.append(f"- These {link}: {', '.join(flags)}.")
    parts = f"## {name}", f"**Usage:** `{usage}`", help_of(command), "\n".join([*own, *also])
    return joined(*parts).rstrip()


def commands_page() -> str:
    context = click.Context(commands)
    names = commands.list_commands(context)
    everyday = options_of(commands.get_command(context, "evaluate"))
    shared = {
        title: [entry for entry, option in everyday.items() if type(option) is section]
        for section, title in SHARED.items()
    }
    purposes = [commands.get_command(context, name).get_short_help_str(200) for name in names]
    rows = [(f"[`{n}`](#{n})", prose(p)) for n, p in zip(names, purposes, strict=True)]
    return joined(
        "# Commands",
        NOTE,
        help_of(commands),
        "`voc-eval COMMAND --help` prints the same text as this page, and `--help-all` adds the"
        " rare\nprotocol options. `voc-eval --version` prints the version.",
        table(("Command", "Purpose"), rows),
        *(command_section(name, shared) for name in names),
        *(f"## {title}\n\n" + "\n".join(entries) for title, entries in shared.items()),
    )


def flag(rule: str, value: object) -> str:
    if isinstance(value, dict):
        value = [f"{name}={low:g}:{high:g}" for name, (low, high) in value.items()]
    words = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return f"`--{rule.replace('_', '-')} {shlex.quote(words)}`"


def presets_page() -> str:
    rows = []
    for name, row in ROWS.items():
        names = [name, *(alias for alias, meant in ALIASES.items() if meant == name)]
        rules = ", ".join(flag(rule, value) for rule, value in row.items()) or "None"
        if voc_eval.PRESETS[name].has_own_rules:
            rules = "[Rules of its own](../how-to/benchmarks.md)"
        rows.append((", ".join(f"`{name}`" for name in names), rules))
    return joined(
        "# Presets",
        NOTE,
        "A preset is the protocol of one evaluator. Each row shows how it differs from `voc2012`.\n"
        "[Protocols](protocols.md#rules) explains the rules, and has"
        " [notes on the presets](protocols.md#notes-on-the-presets).",
        table(("`--protocol`", "Rules that differ"), rows),
    )


def source_of(module: str) -> Path:
    path = ROOT.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def definition(file: Path, name: str) -> tuple[Path, ast.stmt]:
    """Follow the imports of a name. Reading the source needs none of the training frameworks."""
    stub = file.with_suffix(".pyi")
    tree = ast.parse((stub if stub.exists() else file).read_bytes())
    for node in tree.body:
        target = getattr(node, "target", None)
        if name in (getattr(node, "name", None), getattr(target, "id", None)):
            return file, node
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
            package = file.parents[node.level - 1].relative_to(ROOT).parts
            return definition(source_of(".".join([*package, node.module])), name)
    raise LookupError(f"{file} neither defines nor imports {name}")


def directive(module: str, name: str, node: ast.stmt) -> str:
    options = {"show_if_no_docstring": name in SHOWN_WHOLE}
    if any("dataclass" in ast.unparse(own) for own in getattr(node, "decorator_list", ())):
        # Its signature would show private fields, and the code of the defaults.
        options |= {"show_signature": False, "separate_signature": False}
    return f"::: {module}.{name}\n    options: {json.dumps(options)}"


def python_section(module: str, for_site: bool) -> str:
    found = {name: definition(source_of(module), name) for name in PUBLIC[module]}
    names = sorted(found, key=lambda name: (not isinstance(found[name][1], ast.FunctionDef), name))
    rows = []
    for name in names:
        file, node = found[name]
        label, link = name, f"../../{file.relative_to(ROOT).as_posix()}"
        if isinstance(node, ast.FunctionDef):
            positional = [argument.arg for argument in node.args.args]
            more = ["..."] if node.args.kwonlyargs or node.args.kwarg else []
            label = name if for_site else f"{name}({', '.join(positional + more)})"
        docstring = "" if isinstance(node, ast.AnnAssign) else ast.get_docstring(node) or ""
        summary = prose(docstring.partition("\n\n")[0] or SUMMARIES[name])
        rows.append((f"[`{label}`]({f'#{module}.{name}' if for_site else link})", summary))
    details = [directive(module, name, found[name][1]) for name in names if for_site]
    return joined(f"## `{module}`", table(("Name", "Summary"), rows), *details).rstrip()


def python_page(for_site: bool = False) -> str:
    """In the repository each name links to its source. The site renders the docstrings."""
    return joined(
        "# Python interface",
        NOTE,
        "These names are the public interface. Everything else in the package may change.\n"
        "Follow a link for the arguments, the result and an example. For a first example, see\n"
        "[Evaluate from Python](../how-to/python.md).",
        "Where a function takes `**options` or `**rules`, these are the"
        " [options of the command](commands.md#protocol-options),\nwritten with underscores:"
        ' `--det-box xywh` is `det_box="xywh"`.',
        *(python_section(module, for_site) for module in PUBLIC),
    )


PAGES = {
    ROOT / "docs/reference/commands.md": commands_page,
    ROOT / "docs/reference/presets.md": presets_page,
    ROOT / "docs/reference/python.md": python_page,
}


def on_page_markdown(markdown, page, **_):
    return python_page(for_site=True) if page.file.src_uri == "reference/python.md" else markdown
