"""What a profile hears of: any layer reports here, at no cost unless someone listens."""

from collections.abc import Callable
from typing import Literal, NamedTuple


class Event(NamedTuple):
    kind: Literal["kernel", "compilation", "host read", "upload", "download"]
    name: str
    nbytes: int
    seconds: Callable[[], float]  # May wait for the device.


listeners: list[Callable[[Event], None]] = []


def report(event: Event) -> None:
    for listener in tuple(listeners):
        listener(event)
