"""HTML elements. Any text that is not itself an element is escaped."""

import re
from collections.abc import Iterable
from html import escape
from pathlib import Path

_STYLE = re.sub(
    r"/\*.*?\*/|\n\s*", "", Path(__file__).with_name("style.css").read_text(), flags=re.S
)


class Markup(str):
    """Text that is already HTML."""


def tag(selector: str, *children: str, **attributes: object) -> Markup:
    """Return an element, named as in "span.chip". Classes get a prefix, since pages are shared."""
    name, *classes = selector.split(".")
    if classes:
        attributes["class"] = " ".join(f"txp-{x}" for x in classes)
    start = name + "".join(f' {key}="{escape(str(value))}"' for key, value in attributes.items())
    # Where a front end drops the styles, the spaces keep neighbours apart.
    inside = " ".join(x if isinstance(x, Markup) else escape(x) for x in children if x)
    return Markup(f"<{start}>" if name == "img" else f"<{start}>{inside}</{name}>")


def styled(children: Iterable[str]) -> str:
    # Jupyter would otherwise read dollar signs in the user's lines as mathematics.
    root = tag("div.root", *children).replace(
        "txp-root", "txp-root tex2jax_ignore mathjax_ignore", 1
    )
    return f"<style>{_STYLE}</style>{root}"


def bar(share: float, kind: str) -> Markup:
    return tag("div.track", tag(f"div.bar.{kind}", style=f"width:{100 * share:.1f}%"))
