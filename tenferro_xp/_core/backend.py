"""The protocol through which everything above reaches a device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from numpy.typing import NDArray

if TYPE_CHECKING:
    from tenferro_xp._core.form import Form
    from tenferro_xp._core.kernel import Kernel, Rows
    from tenferro_xp._core.layout import Layout

HostArray: TypeAlias = NDArray[Any]


class Buffer(Protocol):
    """Device memory, released when the last reference goes."""

    @property
    def ptr(self) -> int:
        """The address of the first byte: a multiple of 16 on a backend that defers."""


class Launch(NamedTuple):
    """A compiled kernel, ready to start: ``bind(*pick(values))``, then ``start()``.

    ``values`` holds the plan's addresses and scalars by slot. ``start`` runs no Python code before
    the kernel is queued, so that an interrupt cannot fall between the decision and the deed.
    """

    pick: Callable[[list[Any]], Sequence[Any]]
    bind: Callable[..., None]
    start: Callable[[], object]


class Backend(Protocol):
    """One queue of work and one memory on one device."""

    device: Any  # The public `Device`.
    defers: bool  # If not, each operation goes to `call` at once, and `compile` is never used.
    dlpack_device: tuple[int, int]

    def __hash__(self) -> int: ...

    def allocate(self, nbytes: int) -> Buffer: ...

    def upload(self, host: HostArray) -> Buffer:
        """Copy a C-contiguous, aligned, native array. It may be changed once this returns."""

    def download(self, buffer: Buffer, layout: Layout) -> HostArray:
        """Wait for queued work, and return a new host copy of a contiguous view."""

    def call(self, form: Form, inputs: Sequence[Any]) -> Sequence[Buffer]:
        """Run one operation on buffers and scalars, which it leaves alone; return its results."""

    def update(self, form: Form, inputs: Sequence[Any], buffer: Buffer, layout: Layout) -> None:
        """Run an elementwise operation into a view of ``buffer``. Only if nothing is deferred."""

    def keeps_rows(self, rows: Rows) -> bool:
        """Whether a kernel with this reduction can go on to use its result along the row."""

    def source(self, kernel: Kernel) -> str: ...

    def compile(self, kernels: Sequence[Kernel]) -> list[Launch]: ...

    def enter(self) -> Callable[[], object] | None:
        """Make this thread ready to allocate and launch. Return what undoes that, if anything."""

    def launch_error(self, name: str, error: BaseException) -> Exception | None:
        """Translate an error of `Launch.start`. None if it is no failure to launch."""

    def synchronize(self) -> None: ...

    def start_timer(self) -> Callable[[], Callable[[], float]]:
        """Mark the queue. The result marks it again, and its result gives the seconds between."""

    @property
    def stream(self) -> int | None:
        """The queue, as DLPack names it to other libraries. None where there is no such thing."""

    def precede(self, stream: Any) -> None:
        """Make later work on another library's stream wait for what is now queued here."""

    def follow(self, stream: Any) -> None:
        """Make later work here wait for what is now queued on another library's stream."""

    def borrow(self, address: int, nbytes: int, owner: object) -> Buffer:
        """Return a buffer, starting at or just before ``address``, that keeps ``owner`` alive."""

    def take_back(self, buffer: Buffer, stream: Any) -> None:
        """Note that a library that used ``buffer`` on ``stream`` has let go. From any thread."""

    def receive(self, buffer: Buffer, layout: Layout) -> Buffer:
        """Copy a contiguous view from another backend with the same DLPack device type."""
