"""Runs benchmarks in turn: `make bench`, or `make bench BENCH="training serving"`.

COVEY_TEST_DATA may name a folder that has `sets/`, `hard/` and `breiman/`, each with a
manifest. Without it the tables are generated.
"""

import os
import subprocess
import sys
from pathlib import Path

# Each benchmark, and the folders of data that it takes.
BENCHMARKS = {
    "training": ["sets"],
    "boosting": ["sets", "hard"],
    "serving": ["sets"],
    "monitoring": ["sets"],
    "uploads": ["sets"],
    "client": [],
    "insight": ["sets"],
    "auto": ["sets", "hard"],
    "objectives": ["sets", "hard"],
    "forecasts": ["sets"],
    "structure": ["sets"],
    "drift": ["sets", "hard"],
    "busy": ["sets"],
    "isolation": [],
    "quality": ["breiman"],
    "first_start": [],
    "cluster": [],
    "scale": [],
    "endurance": [],
}

root = os.environ.get("COVEY_TEST_DATA")
for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(
            f"There is no benchmark '{name}'. Choose from: {', '.join(BENCHMARKS)}"
        )
    folders = [Path(root, folder) for folder in BENCHMARKS[name]] if root else []
    data = ["--data", *folders] if folders else []
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *data], check=True)
