"""The options that fail a run, and the exit status that follows."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from .console import complain
from .options import Command, GateOption

if TYPE_CHECKING:
    from ..analysis.gates import Gates

UNDER_A_GATE = 3
_FORMS: dict[str, dict[str, Any]] = {
    "fail_under": {"type": click.FloatRange(0, 100), "metavar": "PERCENT"},
    "baseline": {"metavar": "REPORT.json"},
    "max_drop": {"type": click.FloatRange(0, 100), "metavar": "POINTS"},
    "strict": {"is_flag": True},
}


def gate_options(**helps: str) -> Callable[[Command], Command]:
    """Add the gates that are named, each with its help."""

    def add(command: Command) -> Command:
        for name, help in reversed(helps.items()):
            flag = f"--{name.replace('_', '-')}"
            command = click.option(flag, cls=GateOption, help=help, **_FORMS[name])(command)
        return command

    return add


def with_gates(report: dict[str, Any], gates: "Gates | None") -> dict[str, Any]:
    return report if gates is None or not gates.checks else report | {"gates": gates.to_dict()}


def gates_markdown(gates: "Gates | None") -> str:
    from ..report.table import markdown_text

    return "".join(
        f"\n{'Passed' if gate.passed else '**Failed**'} `--{gate.name}`: "
        f"{markdown_text(gate.message)}\n"
        for gate in (() if gates is None else gates.checks)
    )


def enforce(gates: "Gates | None") -> None:
    """Say how each gate went, once all is written."""
    if gates is None:
        return
    for gate in gates.checks:
        complain("passed" if gate.passed else "failed", f"--{gate.name}: {gate.message}")
    if not gates.passed:
        click.get_current_context().exit(UNDER_A_GATE)
