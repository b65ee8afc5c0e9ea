"""The long soundness run. It exits with 1 on any wrong verdict, accepted forgery or error.

python -m tests.soundness.long_run [--claims 20000] [--seed 0] [--jobs 1] [--timeout 1]
"""

import argparse
import sys
from collections import Counter

from pebble import ProcessPool

from tests.soundness.trial import trial

COLUMNS = ("proved", "uncertified", "refuted", "unknown", "forgeries")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--claims", type=int, default=20_000, help="half of them true, half false")
    parser.add_argument("--seed", type=int, default=0, help="of the first pair")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=1.0, help="seconds for each claim")
    options = parser.parse_args()
    counts, faults = Counter(), 0
    seeds = range(options.seed, options.seed + options.claims // 2)
    with ProcessPool(options.jobs, max_tasks=1000) as pool:
        futures = [
            pool.schedule(trial, (seed, options.timeout), timeout=30 + 4 * options.timeout) for seed in seeds
        ]
        for done, (seed, future) in enumerate(zip(seeds, futures, strict=True), 1):
            if error := future.exception():
                found = [f"seed {seed}: {getattr(error, 'traceback', repr(error))}"]
            else:
                counts += future.result().counts
                found = future.result().faults
            faults += len(found)
            for line in found + [f"{2 * done:,} claims, {faults} faults"] * (done % 500 == 0):
                print(line, file=sys.stderr)
    print(f"| family | {' | '.join(COLUMNS)} |\n|{' --- |' * (1 + len(COLUMNS))}")
    families = sorted({family for family, _ in counts})
    for label, members in [*((family, [family]) for family in families), ("all", families)]:
        cells = (f"{sum(counts[family, column] for family in members):,}" for column in COLUMNS)
        print(f"| {label} | {' | '.join(cells)} |")
    print(f"\n{faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
