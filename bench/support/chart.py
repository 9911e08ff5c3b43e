"""Draws a table as horizontal bars, in an SVG that reads on a light or a dark page."""

from html import escape

from .figures import Spread, Table, show

_WIDTH, _LABELS, _BARS, _LINE = 720, 150, 490, 24
_STYLE = """
  text { font: 13px system-ui, sans-serif; fill: #1f2328 }
  .heading { font-weight: 600 }
  .page { fill: #fff } .ours { fill: #0969da } .other { fill: #afb8c1 }
  .range { stroke: #1f2328 }
  @media (prefers-color-scheme: dark) {
    text { fill: #e6edf3 } .range { stroke: #e6edf3 }
    .page { fill: #0d1117 } .ours { fill: #4493f8 } .other { fill: #59636e }
  }
"""


def _bar(y: int, label: str, value: Spread, scale: float, kind: str) -> str:
    low, high = (_LABELS + end * scale for end in (value.low, value.high))
    return (
        f'<text x="{_LABELS - 8}" y="{y}" text-anchor="end">{escape(label)}</text>'
        f'<rect class="{kind}" x="{_LABELS}" y="{y - 13}" height="17" '
        f'width="{value.median * scale:.1f}"/>'
        f'<path class="range" d="M{low:.1f} {y - 4.5}H{high:.1f}"/>'
        f'<text x="{high + 6:.1f}" y="{y}">{show(value.median)}</text>'
    )


def draw(table: Table) -> str:
    """The first bar of each group stands out. A line on a bar spans its lowest and highest run."""
    scale = _BARS / max(c.high for row in table.rows for c in row if isinstance(c, Spread))
    y = _LINE + 4
    parts = [f'<text class="heading" x="16" y="{y}">{escape(table.title)}</text>']
    for row in table.rows:
        y += _LINE + 12
        parts.append(f'<text class="heading" x="16" y="{y}">{escape(show(row[0]))}</text>')
        bars = [bar for bar in zip(table.columns, row, strict=True) if isinstance(bar[1], Spread)]
        for index, (label, value) in enumerate(bars):
            y += _LINE
            parts.append(_bar(y, label, value, scale, "other" if index else "ours"))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y + 20}" '
            f'viewBox="0 0 {_WIDTH} {y + 20}" role="img">',
            f"<title>{escape(table.title)}</title>",
            f"<style>{_STYLE}</style>",
            '<rect class="page" width="100%" height="100%"/>',
            *parts,
            "</svg>\n",
        ]
    )
