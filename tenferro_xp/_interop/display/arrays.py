"""An array: its facts, its values as NumPy prints them, and a picture of a sample."""

import base64
import struct
import zlib

import numpy as np

from tenferro_xp._array import Array
from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.layout import ceil_div
from tenferro_xp._graph.reports import format_bytes
from tenferro_xp._interop import text
from tenferro_xp._interop.display.markup import Markup, tag
from tenferro_xp._interop.peek import is_dear, peek

# The most elements read along each axis of a picture, whatever the size of the array.
LINE_POINTS, MAP_POINTS = 480, 64
MIN_DRAWN = 8  # Fewer numbers are quicker to read than a picture.
LINE_WIDTH, LINE_HEIGHT, LINE_MARGIN = 280, 72, 5
MAP_SIDE, MAP_MIN_SIDE = 144, 36

# Along viridis, which is ordered in lightness.
_COLOURS = ("440154", "46327e", "365c8d", "277f8e", "1fa187", "4ac16d", "a0da39", "fde725")
_BLANK = 255  # The transparent entry of the palette, for what is not finite.


def draw(x: Array) -> list[str]:
    body = [tag("pre.text", text.values(x)), _figure(x) if x.size >= MIN_DRAWN else ""]
    facts = [str(x.shape), str(x.dtype), str(x.device), format_bytes(x.nbytes)]
    chips = [tag("span.chip", fact) for fact in facts]
    if x._storage.node.inputs:
        chips.append(tag("span.chip.kernel", "pending", title="Only what is shown was computed"))
    return [tag("div.row", tag("b", "Array"), *chips), tag("div.row.wide", *body)]


def _figure(x: Array) -> Markup:
    key = _sample_key(x.shape)
    if is_dear(x[key]):
        return tag("div.faint", "Not drawn, since that would compute it whole: evaluate it first.")
    sample = peek(x[key])
    caption = "" if sample.size == x.size else f"[{', '.join(map(_spelled, key))}]"
    with np.errstate(all="ignore"):
        if sample.dtype.kind == "c":
            sample, caption = np.abs(sample), f"abs {caption}"
        finite = sample[np.isfinite(sample)]
        if not finite.size:
            return Markup()
        low, high = finite.min().item(), finite.max().item()
        levels = _levels(sample, low, high)
    legend: list[str] = [tag("span.faint", x) for x in (_number(low), "to", _number(high))]
    if sample.ndim == 2:
        colours = ",".join(f"#{colour}" for colour in _COLOURS)
        legend[1] = tag("span.scale", style=f"background:linear-gradient(90deg,{colours})")
    gaps = sample.size - finite.size
    return tag(
        "div",
        _line(levels) if sample.ndim == 1 else _heat_map(levels),
        tag("div.row", *legend),
        tag("div.faint", "drawn:", tag("span.code", caption)) if caption else "",
        tag("div.faint", f"{gaps:,} not finite") if gaps else "",
    )


def _sample_key(shape: tuple[int, ...]) -> tuple[int | slice, ...]:
    """Step evenly along the two longest axes, at the start of any others."""
    axes = sorted((k for k, n in enumerate(shape) if n > 1), key=shape.__getitem__)[-2:]
    points = LINE_POINTS if len(axes) == 1 else MAP_POINTS
    return tuple(
        slice(None, None, ceil_div(n, points)) if k in axes else 0 for k, n in enumerate(shape)
    )


def _spelled(index: int | slice) -> str:
    if isinstance(index, int):
        return str(index)
    return ":" if index.step == 1 else f"::{index.step}"


def _number(value: float) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _levels(sample: HostArray, low: float, high: float) -> HostArray:
    """Scale to [0, 1], with NaN for what is not finite."""
    if sample.dtype.kind != "f":  # Python's integers keep large neighbours apart.
        sample, low, high = sample.astype(object) - low, 0, high - low
    unit = max(abs(low), abs(high)) or 1  # The range itself may overflow.
    scaled, span = sample.astype(float) / unit - low / unit, high / unit - low / unit
    return np.where(np.isfinite(scaled), scaled / span if span else 0.5, np.nan)


def _line(levels: HostArray) -> Markup:
    across = np.linspace(LINE_MARGIN, LINE_WIDTH - LINE_MARGIN, levels.size)
    down = LINE_MARGIN + (1 - levels) * (LINE_HEIGHT - 2 * LINE_MARGIN)
    path, joined = "", False
    for x, y in zip(across, down, strict=True):
        if y == y:  # "h0" makes a dot of a point that has no neighbour.
            path += f"L{x:.1f} {y:.1f}" if joined else f"M{x:.1f} {y:.1f}h0"
        joined = y == y
    pen = "fill:none;stroke:#3d8fe0;stroke-width:1.3;stroke-linejoin:round;stroke-linecap:round"
    return tag("svg.line", tag("path", d=path, style=pen), width=LINE_WIDTH, height=LINE_HEIGHT)


def _heat_map(levels: HostArray) -> Markup:
    pixels = np.where(np.isnan(levels), _BLANK, np.rint(levels * (_BLANK - 1))).astype(np.uint8)
    height, width = (max(MAP_SIDE * n // max(levels.shape), MAP_MIN_SIDE) for n in levels.shape)
    source = "data:image/png;base64," + base64.b64encode(_png(pixels)).decode()
    return tag("img.map", src=source, alt="heat map", style=f"width:{width}px;height:{height}px")


def _png(pixels: HostArray) -> bytes:
    stops = np.array([list(bytes.fromhex(colour)) for colour in _COLOURS])
    places = np.linspace(0, len(stops) - 1, _BLANK + 1)
    palette = np.stack([np.interp(places, range(len(stops)), part) for part in stops.T], axis=1)
    chunks = (
        b"IHDR" + struct.pack(">2I5B", *pixels.shape[::-1], 8, 3, 0, 0, 0),  # 8 bits, indexed.
        b"PLTE" + palette.astype(np.uint8).tobytes(),
        b"tRNS" + b"\xff" * _BLANK + b"\0",
        b"IDAT" + zlib.compress(np.insert(pixels, 0, 0, axis=1).tobytes()),  # 0: an unfiltered row.
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
