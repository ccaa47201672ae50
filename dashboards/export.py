"""A drawing as SVG and PNG, made with no browser and no network."""

import re
from copy import deepcopy
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import vl_convert

from dashboards.drawing.marks import PLACED_TEXT
from dashboards.section import Chart, Drawing
from dashboards.theme import CONFIG, FAINT, FONT, INK, VERMILION, Layout
from dashboards.wording import wrapped

SIMULATED = "SIMULATED: the emulator's data, not Runpod's"
PNG_SCALE = 1.5
_NAMESPACE = "http://www.w3.org/2000/svg"
_HEADING_PX = 30
# A blank that Vega keeps and vl-convert does not measure.
_HELD_BACK = "\x85"
_NEEDLESS = ("class", "role", "aria-roledescription", "aria-hidden", "pointer-events", "font-family")
_DEFAULTS = {"text-anchor": "start", "font-weight": "normal", "opacity": "1", "transform": "translate(0,0)"}
_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)"')
_LONG_FRACTION = re.compile(r"(\.\d\d)\d+(?![\de])")


def specification(drawing: Drawing, layout: Layout, *, is_simulated: bool) -> dict[str, Any]:
    """Vega-Lite, in the theme, under the drawing's notes."""
    spec: dict[str, Any] = drawing.chart.to_dict(validate=False)
    return spec | _styling(drawing, layout, is_simulated)


def themed(drawing: Drawing, layout: Layout, *, is_simulated: bool) -> Chart:
    """The same as an Altair chart."""
    chart: Chart = drawing.chart.copy(deep=False)
    styling = deepcopy(_styling(drawing, layout, is_simulated))
    # Vega takes it, but it is not in Vega-Lite's schema, which Altair checks before it shows a chart.
    del styling["config"]["legend"]["layout"]
    for name, value in styling.items():
        chart[name] = value
    return chart


def _styling(drawing: Drawing, layout: Layout, is_simulated: bool) -> dict[str, Any]:
    styling: dict[str, Any] = {"config": CONFIG}
    notes = [line for note in drawing.notes if note for line in wrapped(note, 1.1 * layout.width, 8)]
    if is_simulated:
        styling["title"] = {"text": SIMULATED, "color": VERMILION, "subtitle": notes or "", "offset": 10}
    elif notes:
        styling["title"] = {"text": notes, "color": FAINT, "fontWeight": "normal", "offset": 10}
    return styling


def to_svg(drawing: Drawing, layout: Layout, *, name: str, is_simulated: bool) -> str:
    """Tooltips work without a script. Ids begin with `name`, so that charts can share a page."""
    spec = specification(drawing, layout, is_simulated=is_simulated)
    _hold_back_placed_text(spec)
    root = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
    _tidy(root, name)
    root.attrib |= {"xmlns": _NAMESPACE, "font-family": FONT}
    return ElementTree.tostring(root, encoding="unicode")


def with_heading(svg: str, heading: str) -> str:
    """For a chart that stands alone, with no page to say what it is."""
    chart = ElementTree.fromstring(svg)
    width, height = chart.attrib["width"], f"{float(chart.attrib['height']) + _HEADING_PX:g}"
    root = Element("svg", xmlns=_NAMESPACE, width=width, height=height, viewBox=f"0 0 {width} {height}")
    SubElement(root, "rect", width=width, height=height, fill="white")
    style = {"font-family": FONT, "font-size": "17", "font-weight": "bold"}
    SubElement(root, "text", style, x="8", y="24", fill=INK).text = heading
    opening = ElementTree.tostring(root, encoding="unicode").removesuffix("</svg>")
    # A nested picture is otherwise clipped to its frame, which doubles the time to make a PNG.
    svg = svg.replace("<svg ", '<svg overflow="visible" ', 1)
    return f'{opening}<g transform="translate(0,{_HEADING_PX})">{svg}</g></svg>\n'


def to_png(svg: str) -> bytes:
    return vl_convert.svg_to_png(svg, scale=PNG_SCALE)


def within(svg: str, width: int) -> str:
    """For a page that shows a picture at its own size, and cuts off the rest. The SVG has a `viewBox`."""
    size = _SIZE.search(svg)
    assert size
    scale = min(1, width / float(size[1]))
    fitted = f'width="{float(size[1]) * scale:g}" height="{float(size[2]) * scale:g}"'
    return svg.replace(size[0], fitted, 1)


def _hold_back_placed_text(spec: dict[str, Any]) -> None:
    """Measuring text is half of Vega's time. Placed text travels as a description, and `_tidy` writes it."""
    for part in (*spec.get("layer", ()), *spec.get("vconcat", ())):
        _hold_back_placed_text(part)
    if spec.get("mark", {}).get("style") == PLACED_TEXT:
        spec["encoding"] |= {"description": spec["encoding"]["text"], "text": {"value": _HELD_BACK}}


def _tidy(element: Element, name: str) -> None:
    """Turns each mark's description into its tooltip, and drops what draws nothing."""
    element.tag = element.tag.removeprefix(f"{{{_NAMESPACE}}}")
    attributes = element.attrib
    for child in list(element):
        _tidy(child, name)
        is_unpainted = child.tag == "path" and not {"fill", "stroke"} & set(child.attrib)
        if is_unpainted or (child.tag == "g" and not len(child)):
            element.remove(child)
    description = attributes.pop("aria-label", None)
    if description and element.text == _HELD_BACK:
        element.text = description
    elif description and element.tag in ("path", "line"):
        SubElement(element, "title").text = description
    for needless in (*_NEEDLESS, *(key for key, value in _DEFAULTS.items() if attributes.get(key) == value)):
        attributes.pop(needless, None)
    for key, value in attributes.items():
        if key in ("d", "transform", "x2", "y2"):
            attributes[key] = _LONG_FRACTION.sub(r"\1", value)
        elif key == "id":
            attributes[key] = f"{name}-{value}"
        elif value.startswith("url(#"):
            attributes[key] = value.replace("#", f"#{name}-")
