"""The manual's tables of thresholds and rules are made from the code."""

from dataclasses import fields
from pathlib import Path

from graphgen.rules.grounds import MEANINGS, Rule
from graphgen.rules.policy import POLICY

MANUAL = Path(__file__).parents[2] / "docs/tracing.md"


def shown(value, unit):
    if unit == "seconds":
        days = value / 86_400
        return (
            f"{days:g} day{'s' * (days > 1)}" if days == int(days) else f"{value / 3_600:.0f} hours"
        )
    return {"dollars": f"${value:,}", "share": f"{100 * value:g}%"}.get(unit, f"{value:,}")


def thresholds():
    limits = ((one.name, one.default, *one.metadata.values()) for one in fields(POLICY))
    return "".join(f"| `{name}` | {shown(n, unit)} | {said} |\n" for name, n, unit, said in limits)


def rules():
    kinds = {
        rule: "weak" if rule.is_weak else "inference" if rule.is_inference else "fact"
        for rule in Rule
    }
    return "".join(f"| `{rule}` | {kind} | {MEANINGS[rule]} |\n" for rule, kind in kinds.items())


def test_the_manual_has_every_threshold_and_rule_as_it_is():
    for table in (thresholds(), rules()):
        assert f"---|\n{table}\n" in MANUAL.read_text(), f"Put this in {MANUAL.name}:\n{table}"
