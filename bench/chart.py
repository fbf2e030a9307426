"""Draws the headline workloads as an SVG that needs no other file."""

from collections.abc import Iterator
from html import escape

from loaders import TITLES
from results import Result, Results, figure
from script import BenchError
from workloads import WORKLOADS

WIDTH, MARGIN = 760, 20
BARS_LEFT, LONGEST_BAR = 100, 540
ROW, BAR, PANEL_GAP = 20, 14, 18

# The chart has its own background, since a page's theme may differ from the system's.
STYLE = """
text { font: 13px system-ui, -apple-system, "Segoe UI", Helvetica, sans-serif; fill: #1f2328 }
.card { fill: #fff; stroke: #d1d9e0 }
.strong { font-weight: 600 }
.note { fill: #59636e }
rect.pipec { fill: #0969da }
rect.peer { fill: #9aa4af }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  .card { fill: #0d1117; stroke: #3d444d }
  .note { fill: #9198a1 }
  rect.pipec { fill: #4493f8 }
  rect.peer { fill: #656c76 }
}
"""


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} class="{style}">{escape(words)}</text>'


def short_figure(value: float) -> str:
    rounded = float(f"{value:.3g}")
    for size, unit in ((1e9, "billion"), (1e6, "million")):
        if rounded >= size:
            return f"{figure(rounded / size)} {unit}"
    return figure(rounded)


def panel(workload: str, result: Result, top: int) -> Iterator[str]:
    """A heading, and a bar for each loader. The scale is linear, and the panel's own."""
    ranking = sorted(result.loaders, key=lambda name: -result.loaders[name].rate)
    rival = next((name for name in ranking if name != "pipec"), None)
    yield text(MARGIN, top, workload, "strong")
    if rival and (lead := result.lead_over(rival)):
        verdict = f"{figure(lead)} times {TITLES[rival]}, the fastest peer"
        yield text(WIDTH - MARGIN, top, verdict, "note", "end")
    for row, name in enumerate(ranking, 1):
        rate, y = result.loaders[name].rate, top + row * ROW
        length = max(1, LONGEST_BAR * rate / result.loaders[ranking[0]].rate)
        kind, weight = ("pipec", "strong") if name == "pipec" else ("peer", "")
        yield text(BARS_LEFT - 8, y, TITLES[name], weight, "end")
        size = f'width="{length:.1f}" height="{BAR}"'
        yield f'<rect class="{kind}" x="{BARS_LEFT}" y="{y - BAR + 2}" {size}/>'
        yield text(BARS_LEFT + length + 6, y, short_figure(rate), weight)


def draw(results: Results) -> str:
    shown = {n: r for n, r in results.items() if r.loaders and not WORKLOADS[n].is_variant}
    if not shown:
        raise BenchError("the results have no headline workload to draw")
    title = "Samples a second. Longer is better, and each workload has its own scale."
    y = MARGIN + 10
    shapes = [text(MARGIN, y, title, "note")]
    for workload, result in shown.items():
        y += ROW + PANEL_GAP
        shapes += panel(workload, result, y)
        y += len(result.loaders) * ROW
    y += PANEL_GAP
    for machine in dict.fromkeys(result.machine for result in shown.values()):
        y += ROW
        shapes.append(text(MARGIN, y, f"On {machine.split(', ')[0]}.", "note"))
    height = y + MARGIN
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size}>',
        f"<title>{title}</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="card" x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6"/>',
        *shapes,
        "</svg>\n",
    ]
    return "\n".join(lines)
