"""Run the benchmarks: python -m bench [--full] [-k WORDS] [--data FILE]."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from bench import report

parser = argparse.ArgumentParser("python -m bench", description="Time fastbin beside its peers.")
parser.add_argument("--full", action="store_true", help="every case, the million-row ones too")
parser.add_argument("-k", metavar="WORDS", help="the cases whose name holds this; a|b for either")
parser.add_argument(
    "--data", metavar="FILE", help="time a file of your own, as fastbin.load reads it"
)
parser.add_argument("--save", metavar="JSON", default=".benchmarks/latest.json")
parser.add_argument("--compare", metavar="JSON", help="show the speed-up since these results")
parser.add_argument("--show", metavar="JSON", nargs="+", help="report saved results; run nothing")
parser.add_argument("--docs", action="store_true", help="rewrite docs/performance.md's results")
options = parser.parse_args()

earlier, status = report.read(options.compare) if options.compare else (), 0
if not options.show:
    Path(options.save).parent.mkdir(parents=True, exist_ok=True)
    settings = {
        "FASTBIN_BENCH_FULL": "1" * options.full,
        "FASTBIN_BENCH_WORDS": options.k or ("your file" if options.data else ""),
        "FASTBIN_BENCH_DATA": options.data or "",
    }
    session = [str(Path(__file__).with_name("timing.py")), f"--benchmark-json={options.save}"]
    quiet = ["-n0", "-q", "--tb=short", "--benchmark-quiet", "--disable-warnings", "--durations=3"]
    command = [sys.executable, "-m", "pytest", *session, *quiet]
    status = subprocess.run(command, env=os.environ | settings, check=False).returncode

rows = report.read(*(options.show or [options.save]))
print(report.tables(rows, earlier), "\nNearest to their targets:", report.worst(rows), sep="\n")
if options.docs:
    report.write_docs(rows)
sys.exit(status or int(any(row.misses for row in rows)))
