"""The command line: apply the load, print each sample as it comes, report the trends."""

import argparse
import json
import sys
from dataclasses import asdict, astuple, fields

from benchmarks.harness import Trial, arguments, machine
from benchmarks.harness.isolation import isolated_here
from benchmarks.steady import workflows
from benchmarks.steady.growth import trends
from benchmarks.steady.load import Load, Sample
from benchmarks.systems.durable import database_of, running

SAMPLES = 60
# Short enough for the database to have reached its level before the first samples that count.
RETENTION_SHARE = 1 / 15
SHORTEST_RETENTION_SECONDS = 5


def main() -> int:
    options = _parser().parse_args()
    setting = asdict(machine.describe())
    samples = _measure(options.minutes * 60)
    found = trends(samples)
    print()
    for trend in found:
        print(
            f"{trend.name}: {trend.early:.2f}, then {trend.late:.2f}: {'GROWS' if trend.grows else 'level'}"
        )
    if options.json:
        figures = {"trends": list(map(asdict, found)), "samples": list(map(asdict, samples))}
        options.json.write_text(json.dumps({"machine": setting, **figures}, indent=2) + "\n")
    return int(any(trend.grows for trend in found))


def _measure(seconds: float) -> list[Sample]:
    retention = max(SHORTEST_RETENTION_SECONDS, round(seconds * RETENTION_SHARE))
    headings, samples = [field.name for field in fields(Sample)], []
    print(*headings, sep="  ")
    with isolated_here() as folder:
        trial = Trial(folder, count=1)
        with running(trial, workflows, retention=f"{retention}s") as (client, daemon):
            for sample in Load(client, daemon, database_of(trial)).samples(SAMPLES, seconds / SAMPLES):
                samples.append(sample)
                cells = zip(headings, astuple(sample), strict=True)
                print(*(f"{value:{len(heading)}.2f}" for heading, value in cells), sep="  ", flush=True)
    return samples


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.steady",
        description="Keep a daemon under an even, mixed load. Exits with 1 if its memory, its files or its "
        "latency grow, or if a run gives a wrong output.",
    )
    parser.add_argument("--minutes", type=arguments.positive, default=30, help="how long (default: 30)")
    parser.add_argument("--json", type=arguments.output_file, metavar="FILE", help="also write the samples")
    return parser


if __name__ == "__main__":
    sys.exit(main())
