"""SVG to PNG in a second process: it is half a report's work, and vl-convert holds the interpreter's lock."""

import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from dashboards.export import PNG_SCALE, to_png

# A script, because multiprocessing would import the caller's main module again.
_WORKER = f"""
import os, sys, vl_convert
for name in map(str.strip, sys.stdin):
    with open(name + ".svg", encoding="utf-8") as svg, open(name, "wb") as png:
        png.write(vl_convert.svg_to_png(svg.read(), scale={PNG_SCALE}))
    os.rename(name, name + ".png")
"""


def rasterise(named_svgs: Iterable[tuple[str, str]]) -> dict[str, bytes]:
    """Each is converted while the next is being made. What the worker leaves undone is done here."""
    svgs = {}
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-c", _WORKER]
        with subprocess.Popen(
            command, bufsize=0, cwd=folder, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as worker:
            assert worker.stdin
            for name, svg in named_svgs:
                svgs[name] = svg
                Path(folder, f"{name}.svg").write_text(svg, encoding="utf-8")
                with suppress(OSError):  # A broken pipe, which Windows reports as an invalid argument.
                    worker.stdin.write(f"{name}\n".encode())
        made = {path.stem: path.read_bytes() for path in Path(folder).glob("*.png")}
    return {name: made.get(name) or to_png(svg) for name, svg in svgs.items()}
