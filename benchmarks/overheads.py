"""Times the `deranged` stream with its audit, and `jspace --help`.

python benchmarks/overheads.py
"""

import statistics
import subprocess
import sys
import time
import timeit

from baseline import profile

from jspace.lab.arithmetic.curriculum import deranged_window
from jspace.lab.arithmetic.tokens import encode


def main() -> None:
    plan = profile("carry_discovery")
    windows, began = range(0, plan.windows, 10), time.perf_counter()
    for window in windows:  # every stage; a window is audited as it is made
        problems, shuffled = deranged_window(plan, 1, window)
        encode(problems, shuffled.labels)
    rows = len(windows) * plan.derangement.window
    print(f"deranged stream: {rows / (time.perf_counter() - began):,.0f} rows a second")

    command = [sys.executable, "-m", "jspace", "--help"]
    runs = timeit.repeat(
        lambda: subprocess.run(command, capture_output=True, check=True), number=1, repeat=11
    )
    print(f"jspace --help: {statistics.median(runs):.2f} s")


if __name__ == "__main__":
    main()
