"""Colours and type, the same in every chart. The hues are Okabe and Ito's and Paul Tol's."""

from dataclasses import dataclass

INK, FAINT, RULE = "#1c2128", "#59636e", "#dde1e6"
BLUE, SKY, GREEN, ORANGE, VERMILION, PINK = "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7"
GREY = "#8b949e"
SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, INK, GREY)

# In the order of a wait. Neighbours differ in lightness as well as in hue.
PHASE_COLOURS = {
    "placement": "#93a8d8",
    "waiting_for_host": "#c9d6f0",
    "node_wait": "#c9d6f0",
    "image_pull": "#6677aa",
    "init_containers": "#99ddff",
    "pod_setup": "#555555",
    "pull_and_setup": "#93a8d8",
    "failed_starts": "#cc3311",
    "container_start": "#eeeebb",
    "engine_boot": "#225555",
    "setup_script": "#ee8866",
    "process_start": "#332288",
    "weights_download": "#88ccee",
    "weights_load": "#117733",
    "model_setup": "#ddcc77",
    "compile": "#882255",
    "graph_capture": "#44aa99",
    "engine_init_other": "#aa4499",
    "api_server": "#999933",
    "sdk_checks": "#ffcccc",
    "readiness_lag": "#cc6677",
    "pickup": "#663333",
    "unattributed": "#bbbbbb",
    "first_job": "#ee7733",
}
FLASHBOOT_COLOURS = {"FlashBoot off": ORANGE, "FlashBoot on": BLUE, "FlashBoot unknown": GREY}
COST_COLOURS = {"waited for": SKY, "billable (modelled)": ORANGE, "billed (shared)": INK, "billed": INK}

# These three have the same widths, so a browser lays text out as the exporter measured it.
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
CHARACTER_PX, LINE_PX = 6.3, 14

CONFIG = {
    "font": FONT,
    "padding": 8,
    "view": {"stroke": None},
    "text": {"fontSize": 12, "color": INK},
    "title": {
        "anchor": "start",
        "color": INK,
        "fontSize": 12,
        "subtitleColor": FAINT,
        "subtitleFontSize": 12,
    },
    "axis": {
        "domain": False,
        "gridColor": RULE,
        "tickColor": RULE,
        "labelColor": FAINT,
        "labelFontSize": 11,
        "titleColor": FAINT,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
    "legend": {
        "orient": "top",
        "offset": 10,
        "labelColor": INK,
        "labelFontSize": 12,
        "labelLimit": 300,
        "symbolOpacity": 1,
        "titleColor": FAINT,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "layout": {"top": {"direction": "vertical", "anchor": "start"}},
    },
    "range": {"category": list(SERIES)},
}


@dataclass(frozen=True)
class Layout:
    width: int
    is_narrow: bool


WIDE, NARROW = Layout(920, is_narrow=False), Layout(340, is_narrow=True)
