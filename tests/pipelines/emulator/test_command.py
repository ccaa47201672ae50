import signal
import subprocess
import sys
from urllib.parse import urlsplit

import requests


def test_emulate_prints_working_settings_and_stops_on_ctrl_c():
    command = [
        sys.executable,
        "-m",
        "pipelines",
        "emulate",
        "--port",
        "0",
        "--speed",
        "60",
        "--key",
        "scoped",
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            env = dict(process.stdout.readline().removeprefix("export ").strip().split("=") for _ in range(4))
            headers = {"Authorization": f"Bearer {env['RUNPOD_API_KEY']}"}
            bills = requests.get(
                f"{env['COLDSTART_API_URL']}/billing/serverless", headers=headers, timeout=30
            )
            limits = requests.get(f"{env['COLDSTART_API_URL']}/account/limits", headers=headers, timeout=30)
        finally:
            process.send_signal(signal.SIGINT)
    assert bills.json()["metadata"]["uniqueServerlessCount"] == 3
    assert limits.status_code == 403
    assert process.returncode == 0


def test_a_taken_port_or_a_bad_speed_names_the_option(coldstart, emulator):
    taken = coldstart("emulate", "--port", urlsplit(emulator.api_url).port, exit_code=1)
    assert "already in use" in taken.output and "--port" in taken.output
    assert "--speed" in coldstart("emulate", "--speed", "nan", exit_code=2).output
