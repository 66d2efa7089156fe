"""Small things that the tests of deployments share."""

import os
import subprocess

import httpx

from benchmarks.harness import ROOT, Client
from tests.support.machine import program


def answers(url):
    try:
        with Client(url, None) as client:
            return client.get("").is_success
    except httpx.TransportError:
        return False


def certificates(folder):
    """A CA file, a certificate and a key, made by the script that the manual names."""
    program("openssl")
    script = ROOT / "scripts" / "dask-certificates.sh"
    subprocess.run([script, folder], check=True, capture_output=True)
    return folder / "ca.pem", folder / "cert.pem", folder / "key.pem"


def quickstart(url, key):
    """What the quickstart prints against this server."""
    program("curl")
    own = {"COVEY_URL": url, "COVEY_API_KEY": key, "no_proxy": "*"}
    script = ROOT / "examples" / "quickstart.sh"
    return subprocess.check_output([script], env=os.environ | own, text=True)
