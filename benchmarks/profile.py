"""Times `triage profile` on a large processed Firefox profile, against `json.load`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import click
import numpy as np

from triage.lib.output import print_table

CATEGORIES = ["Idle", "Other", "Layout", "JavaScript", "GC / CC", "Graphics", "DOM"]
LOAD = "import json, sys; json.load(open(sys.argv[1]))"


class Shape(NamedTuple):
    """The table sizes of each thread in a profile of 200 MB."""

    threads: int
    samples: int
    stacks: int
    functions: int
    markers: int
    version: int


SHAPES = {
    "One thread, mostly samples": Shape(1, 5_350_000, 500_000, 30_000, 100_000, 70),
    "One thread, mostly stacks": Shape(1, 1_500_000, 13_000_000, 100_000, 100_000, 70),
    "One thread, mostly markers": Shape(1, 300_000, 500_000, 30_000, 1_720_000, 70),
    "80 threads, shared tables": Shape(80, 47_000, 4_400_000, 80_000, 3_000, 70),
    "80 threads, own tables": Shape(80, 22_000, 65_000, 5_500, 4_300, 55),
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def tables(shape: Shape, chance: np.random.Generator) -> dict[str, Any]:
    """Build the tables. Each new stack branches off an earlier one and adds some frames."""
    frames, rows = 3 * shape.functions, np.arange(shape.stacks)
    branches = (rows * chance.random(shape.stacks) ** 0.5).astype(int) - 1
    parent = np.where(chance.random(shape.stacks) < 0.25, branches, rows - 1)
    stack_table = {"frame": (frames * chance.random(shape.stacks) ** 3).astype(int).tolist()}
    if shape.version >= 66:
        stack_table["prefixOffset"] = np.where(parent < 0, 0, rows - parent).tolist()
    else:
        stack_table["prefix"] = [None if each < 0 else each for each in parent.tolist()]
    categories = chance.integers(1, 10 * len(CATEGORIES), frames).tolist()
    names = [
        f"mozilla::module{n % 97}::Class{n // 9}::Method{n}(int, bool)"
        for n in range(shape.functions)
    ]
    return {
        "stringArray": [*names, "DOMEvent", "GCSlice"],
        "stackTable": stack_table,
        "frameTable": {
            "func": (np.arange(frames) // 3).tolist(),
            "category": [each if each < len(CATEGORIES) else None for each in categories],
            "address": chance.integers(0, 10**8, frames).tolist(),
            "line": chance.integers(1, 5000, frames).tolist(),
        },
        "funcTable": {"name": list(range(shape.functions)), "isJS": [False] * shape.functions},
    }


def thread(shape: Shape, chance: np.random.Generator) -> dict[str, Any]:
    starts = np.sort(chance.random(shape.markers) * shape.samples)
    # A thread works in many places, but sleeps in few.
    works = chance.random(shape.samples) < 0.6
    beds = chance.choice(chance.integers(0, shape.stacks, 200), shape.samples)
    samples = {
        "stack": np.where(works, chance.integers(0, shape.stacks, shape.samples), beds).tolist(),
        "time": (np.arange(shape.samples) + chance.random(shape.samples) / 9).round(6).tolist(),
        "eventDelay": chance.exponential(5, shape.samples).round(6).tolist(),
        "threadCPUDelta": (1000 * works).tolist(),
    }
    markers = {
        "name": (shape.functions + (chance.random(shape.markers) < 0.01)).tolist(),
        "startTime": starts.round(6).tolist(),
        "endTime": (starts + 0.3).round(6).tolist(),
        "phase": [1] * shape.markers,
        "data": [{"type": "DOMEvent", "eventType": "mousemove", "innerWindowID": 2147483650}]
        * shape.markers,
    }
    own = {} if shape.version >= 60 else tables(shape, chance)
    return {"name": "GeckoMain", "samples": samples, "markers": markers, **own}


def write(path: Path, shape: Shape) -> None:
    chance = np.random.default_rng(1)
    meta = {
        "preprocessedProfileVersion": shape.version,
        "interval": 1,
        "categories": [{"name": name} for name in CATEGORIES],
        "sampleUnits": {"threadCPUDelta": "us"},
    }
    profile = {"meta": meta, "threads": [thread(shape, chance) for _ in range(shape.threads)]}
    profile |= {"shared": tables(shape, chance)} if shape.version >= 60 else {}
    path.write_text(json.dumps(profile, separators=(",", ":")))


def cost_of(*command: str | Path) -> Cost:
    """Measure a command. Memory is the larger peak of the process and its child."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{command} failed.")
    return Cost(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6)


@click.command()
@click.option("--rounds", default=3, type=click.IntRange(1), show_default=True)
def main(rounds: int) -> None:
    """Time both as whole processes, start-up included, in turns."""
    rows, missed = [], []
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "profile.json")
            # A child starts out with its parent's peak, so this process must stay small.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(write, path, shape).result()
            command = Path(sys.executable).with_name("triage"), "profile", path, "--json"
            runs = [
                (cost_of(*command), cost_of(sys.executable, "-c", LOAD, path))
                for _ in range(rounds)
            ]
            size = path.stat().st_size / 1e6
        ours, plain = (
            Cost(*map(median, zip(*side, strict=True))) for side in zip(*runs, strict=True)
        )
        times, memory = ours.seconds / plain.seconds, ours.megabytes / plain.megabytes
        costs = (f"{each.seconds:.1f} s, {each.megabytes:,.0f} MB" for each in (ours, plain))
        rows.append([name, f"{size:.0f} MB", *costs, f"{times:.2f}", f"{memory:.2f}"])
        missed += [name] * (times > 1 or memory > 1 / 3)
    print_table(["", "File", "triage profile", "json.load", "Time", "Memory"], rows)
    if missed:
        raise click.ClickException(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
