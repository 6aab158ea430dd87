"""The options that fail a run, and the exit status that follows."""

from typing import TYPE_CHECKING, Any

import click

from ..report.render import as_markdown
from .console import complain, flag_of
from .options import PATH, Decorator, together

if TYPE_CHECKING:
    from ..analysis.gates import Gates

_UNDER_A_GATE = 3
_FORMS: dict[str, dict[str, Any]] = {
    "fail_under": {"type": click.FloatRange(0, 100), "metavar": "PERCENT"},
    "baseline": {"type": PATH, "metavar": "REPORT.json"},
    "max_drop": {"type": click.FloatRange(0, 100), "metavar": "POINTS"},
    "strict": {"is_flag": True},
}


class _GateOption(click.Option):
    section = f"Quality gates (the exit status is {_UNDER_A_GATE} if one fails)"


def gate_options(**helps: str) -> Decorator:
    """Add the gates that are named, each with its help."""
    return together(
        click.option(flag_of(name), cls=_GateOption, help=help, **_FORMS[name])
        for name, help in helps.items()
    )


def with_gates(report: dict[str, Any], gates: "Gates | None") -> dict[str, Any]:
    return report if gates is None or not gates.checks else report | {"gates": gates.to_dict()}


def gates_markdown(gates: "Gates | None") -> str:
    if gates is None:
        return ""
    return "".join(
        f"\n{'Passed' if gate.passed else '**Failed**'} `--{gate.name}`: "
        + as_markdown([gate.message])
        for gate in gates.checks
    )


def enforce(gates: "Gates | None") -> None:
    """Say how each gate went, once everything is written."""
    if gates is None:
        return
    for gate in gates.checks:
        complain("passed" if gate.passed else "failed", f"--{gate.name}: {gate.message}")
    if not gates.passed:
        click.get_current_context().exit(_UNDER_A_GATE)
