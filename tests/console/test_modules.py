"""What the console's modules must have in common with each other and the server."""

import json
import re
import subprocess

from app.ml.metrics.registry import METRICS
from benchmarks.harness import ROOT
from tests.support.machine import program

CONSOLE = ROOT / "app" / "console"
# From the top down.
LAYERS = """pages train spec rollout settings monitor events model job dataset
    charts ui api"""


def test_imports_point_down_the_folders():
    layers = LAYERS.split()
    upwards = [
        (str(file.relative_to(CONSOLE)), folder)
        for file in CONSOLE.glob("*/*.js")
        for folder in re.findall(r'from "\.\./(\w+)/', file.read_text())
        if layers.index(folder) < layers.index(file.parent.name)
    ]
    assert upwards == []


def test_each_metric_is_ranked_in_the_server_s_direction():
    script = f"""
      const {{ higherIsBetter }} = await import("./model/metrics.js");
      console.log(JSON.stringify({json.dumps(list(METRICS))}.map(higherIsBetter)));"""
    command = [program("node"), "--input-type=module", "--eval", script]
    ranked = json.loads(subprocess.check_output(command, cwd=CONSOLE))
    assert ranked == [metric.greater_is_better for metric in METRICS.values()]
