"""Peers are installed apart from Covey, each in a virtual environment of its own."""

import os
import subprocess
import sys
from pathlib import Path

RIVALS = Path(__file__).with_name("rivals")
_HOME = Path(__file__).parents[1] / ".venv" / "peers"

# Several peers report their use unless they are told not to.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    BENTOML_DO_NOT_TRACK="True",
    DO_NOT_TRACK="1",
)


def peer_python(name: str, *requirements: str, base: str = sys.executable) -> str:
    """The interpreter of the environment `name`, which is made on first use.

    `base` is the Python to make it from: a path, or a version for uv to find.
    """
    python, stamp = _HOME / name / "bin" / "python", _HOME / name / "requirements"
    wanted = "\n".join([base, *requirements])
    if not stamp.exists() or stamp.read_text() != wanted:
        uv = [sys.executable, "-m", "uv", "--quiet"]
        make = ["venv", "--clear", "--python", base, str(_HOME / name)]
        subprocess.run([*uv, *make], check=True)
        install = ["pip", "install", "--python", str(python), *requirements]
        subprocess.run([*uv, *install], check=True)
        stamp.write_text(wanted)
    return str(python)
