"""Draws docs/images/floors.svg from the tables of docs/performance.md."""

import re
from collections.abc import Iterator
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
LEFT, FLOOR_WIDTH, ROW, TOP = 290, 330, 30, 44
PEER, OURS, INK = "#a9afb8", "#1f6feb", "#24292f"


def rows_with_a_floor() -> Iterator[dict[str, str]]:
    for table in re.findall(r"(?:^\|.*\n)+", (DOCS / "performance.md").read_text(), re.M):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        if header[1] == "robospool":  # It has no peer.
            continue
        yield from (cells for row in rows if (cells := dict(zip(header, row, strict=True))).get("Floor"))


def shares() -> Iterator[tuple[str, float, float]]:
    """Each workload, and the share of its floor that the peer and robospool reach."""
    peer = 0.0
    for row in rows_with_a_floor():
        name, first = list(row.values())[:2]
        rates = (first, row.get("robospool", first), row["Floor"])
        theirs, ours, floor = (float(rate.split()[0].replace(",", "")) for rate in rates)
        if "Workload" in row:
            yield "Load: " + name.replace("`", ""), theirs / floor, ours / floor
        elif name.startswith("robospool"):
            yield f"Convert to {'AV1' if 'av1' in name else 'H.264'}", peer, ours / floor
        else:
            peer = theirs / floor  # In the table of conversions, a peer's row comes before ours.


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def draw() -> str:
    workloads = list(shares())
    height, floor = TOP + ROW * len(workloads) + 8, LEFT + FLOOR_WIDTH
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<path d="M{floor} 28V{height - 8}" stroke="{INK}" stroke-dasharray="3"/>',
        text(floor, 20, "the floor", "middle"),
        text(LEFT, 20, "■ robospool", colour=OURS),
        text(LEFT + 90, 20, "■ lerobot, tf.data or datasets", colour="#6e7781"),
    ]
    for number, (name, theirs, ours) in enumerate(workloads):
        y = TOP + ROW * number
        parts.append(text(LEFT - 8, y + 14, name, "end"))
        for top, share, colour in ((y, ours, OURS), (y + 12, theirs, PEER)):
            parts.append(f'<rect x="{LEFT}" y="{top}" width="{share * FLOOR_WIDTH:.0f}" height="11" fill="{colour}"/>')
            parts.append(text(LEFT + share * FLOOR_WIDTH + 4, top + 10, f"{share:.0%}"))
    size = f'width="800" height="{height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "images/floors.svg").write_text(draw())
