"""The command that prints the gate benchmark."""

import sys
from pathlib import Path

import click
import numpy as np

from benchmarks.changes import cases
from benchmarks.gate.outcome import SLOWDOWNS, measure, misses
from benchmarks.gate.rules import OURS
from benchmarks.gate.suites import suites
from triage.lib.errors import InputError
from triage.lib.output import print_table, say

SERIES = Path(__file__).parents[3] / "shared/data/talos-series.jsonl"
TUNING_SEED, SCORING_SEED = 0, 1


@click.command()
@click.option(
    "--series",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=SERIES,
    help="Treeherder's seven sample series.",
)
@click.option("--tuning", is_flag=True, help="Use the series and the seed meant for tuning.")
@click.option("--trials", type=click.IntRange(1), default=2000, show_default=True)
@click.option("--cases", "counts", type=click.IntRange(1), multiple=True, default=(20, 500))
@click.option("--suite", "words", default="", help="Only those whose names start so.")
def main(series: Path, tuning: bool, trials: int, counts: tuple[int, ...], words: str) -> None:
    """The gate beside rustc-perf's rule and a fixed threshold. Exits 1 if it misses a target."""
    try:
        chosen = cases.TUNING_STRETCHES if tuning else cases.SCORING_STRETCHES
        known = suites(cases.read_stretches(series, chosen))
    except InputError as error:
        raise click.UsageError(str(error)) from None
    if not (names := [name for name in known if name.startswith(words)]):
        raise click.UsageError(f"The suites are: {'; '.join(known)}.")
    missed = []
    for count in counts:
        for name in names:
            seed = (TUNING_SEED if tuning else SCORING_SEED, count)
            outcomes = measure(known[name], count, trials, np.random.default_rng(seed))
            missed += misses(name, count, outcomes)
            sizes = (f"Caught at {size:.0%}" for size in SLOWDOWNS)
            rows = (
                [rule, f"{each.false_blocks:.2%}", *(f"{share:.1%}" for share in each.caught)]
                for rule, each in outcomes.items()
            )
            print_table([f"{name}, {count} cases", "Blocked falsely", *sizes], rows)
            if (shown := outcomes[OURS].caught_where_shown) is not None:
                say(f"Ours at {SLOWDOWNS[-1]:.0%}, where its own history can show it: {shown:.1%}")
            say("")
    say("\n".join(f"Missed: {each}." for each in missed) or "Every target is met.")
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
