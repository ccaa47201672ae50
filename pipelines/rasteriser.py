"""SVG to PNG in a second process, which is given none of the system's fonts.

vl-convert opens a system font's file again for each character, so the font that it carries is far faster.
"""

import os
import re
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
# With no folder named, the usual ones would be searched.
NO_FONTS = "<fontconfig><dir>no-fonts</dir></fontconfig>"
_NEEDS_SYSTEM_FONT = re.compile("[^\0-\u017f\u2013\u2014\u2018\u2019“”†‡•…←→−≈≤≥]")


def rasterise(named_svgs: Iterable[tuple[str, str]]) -> dict[str, bytes]:
    """Each is converted while the next is being made. What the worker leaves undone is done here."""
    svgs = {}
    with TemporaryDirectory() as folder:
        (fonts := Path(folder, "fonts.conf")).write_text(NO_FONTS)
        with subprocess.Popen(
            [sys.executable, "-c", _WORKER],
            bufsize=0,
            cwd=folder,
            env=os.environ | {"FONTCONFIG_FILE": str(fonts)},
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as worker:
            assert worker.stdin
            for name, svg in named_svgs:
                svgs[name] = svg
                if _NEEDS_SYSTEM_FONT.search(svg):
                    continue
                Path(folder, f"{name}.svg").write_text(svg, encoding="utf-8")
                with suppress(OSError):  # A broken pipe, which Windows reports as an invalid argument.
                    worker.stdin.write(f"{name}\n".encode())
        made = {path.stem: path.read_bytes() for path in Path(folder).glob("*.png")}
    return {name: made.get(name) or to_png(svg) for name, svg in svgs.items()}
