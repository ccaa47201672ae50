from dashboards.export import to_png
from pipelines import rasteriser


def saying(words):
    text = f'<text y="15" font-family="Liberation Sans">{words}</text>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="20">{text}</svg>'


def test_only_a_chart_that_needs_the_systems_fonts_is_converted_where_they_are(monkeypatch):
    monkeypatch.setattr(rasteriser, "to_png", lambda svg: b"converted here")
    pngs = rasteriser.rasterise([("latin", saying("café ≥ 2 ×")), ("han", saying("模型"))])
    assert pngs == {"latin": to_png(saying("café ≥ 2 ×")), "han": b"converted here"}
    assert pngs["latin"] != to_png(saying(""))
