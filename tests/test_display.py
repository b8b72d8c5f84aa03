"""Arrays, plans and profiles as a notebook shows them."""

import base64
import html
import io
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest

import tenferro_xp as xp
from tenferro_xp._graph.profiling import Record
from tenferro_xp._interop.display import profiles

KILOBYTES = 64_000


class Page(HTMLParser):
    """What an object shows: its text, and the attributes of its elements, which must nest."""

    def __init__(self, value):
        super().__init__()
        self.open, self.elements, self.text = [], {}, ""
        self.html = value._repr_html_()
        self.feed(self.html)
        assert not self.open

    def handle_starttag(self, tag, attrs):
        self.elements.setdefault(tag, []).append(dict(attrs))
        self.open += [tag] * (tag != "img")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data * (self.open != ["style"])

    def pixels(self):
        (image,) = self.elements["img"]
        png = io.BytesIO(base64.b64decode(image["src"].partition(",")[2]))
        return np.asarray(pytest.importorskip("PIL.Image").open(png).convert("RGBA"), float)


def moved(profile):
    return sum(x.nbytes for x in (*profile.kernels, *profile.transfers, *profile.host_reads))


def test_an_array_shows_its_values_and_facts(device):
    host = np.arange(6000, dtype=np.float32).reshape(200, 30)
    text = Page(xp.asarray(host)).text
    for fact in (str(host), "(200, 30)", "float32", str(device), "24 kB", "[::4, :]"):
        assert fact in text


def test_a_summary_too_long_to_read_keeps_its_first_block():
    x = xp.broadcast_to(xp.arange(7, device="cpu"), (1, *[7] * 6))
    block = np.array2string(np.asarray(x[0, 0, 0, 0]), prefix=" " * 4)
    assert str(x) == f"[[[[{block}\n    ...]\n   ...]\n  ...]]"


def test_a_heat_map_is_lighter_where_values_are_greater_and_blank_at_nan():
    host = np.arange(12.0).reshape(3, 4)
    host[1, 2] = np.nan
    page = Page(xp.asarray(host.T, device="cpu").T)
    pixels = page.pixels()
    np.testing.assert_array_equal(pixels[..., 3] == 0, np.isnan(host))
    assert (np.diff(pixels[..., 1][~np.isnan(host)]) > 0).all()
    assert "1 not finite" in page.text


def test_a_line_rises_with_the_values_and_breaks_at_nan():
    x = xp.asarray([0, 1, 2, 3, np.nan, 5, 6, 7], device="cpu")
    (path,) = Page(x).elements["path"]
    down = [float(y) for y in re.findall(r" ([\d.]+)", path["d"])]
    assert len(down) == 7 and (np.diff(down) < 0).all()
    assert path["d"].count("M") == 2


@pytest.mark.parametrize(
    "host",
    [
        np.float64(1.5),
        np.zeros((0, 3)),
        np.zeros(20),
        np.full((4, 4), np.nan),
        np.array([-1.7e308, 1.7e308, np.inf, 5e-324] * 3),
        np.array([0, 5e-324] * 4),
        np.array([-6e4, 6e4] * 4, np.float16),
        np.array([-(2**63), 2**63 - 1] * 4),
        np.arange(9, dtype=np.uint64) + 2**63,
        np.eye(4, dtype=bool),
        np.arange(24).reshape(2, 1, 3, 4) * 1j,
    ],
    ids=lambda host: f"{host.dtype}{list(host.shape)}",
)
def test_any_values_can_be_shown(host):
    page = Page(xp.asarray(host, device="cpu"))
    assert str(host) in page.text
    assert all("nan" not in path["d"] for path in page.elements.get("path", []))
    assert ("img" in page.elements or "svg" in page.elements) == (
        host.size > 1 and np.isfinite(host).any()
    )


@pytest.fixture
def little_memory(gpu, monkeypatch):
    """Fail at once: the emulator would take minutes to fill gigabytes."""
    allocate = gpu._backend.runtime.allocate

    def allocate_little(nbytes):
        assert nbytes < 10 * KILOBYTES
        return allocate(nbytes)

    monkeypatch.setattr(gpu._backend, "allocate", allocate_little)


@pytest.mark.parametrize("shape", [(1_250_000_000,), (25_000, 50_000), (10,) * 9, (2,) * 30])
def test_showing_a_pending_array_of_ten_gigabytes_moves_kilobytes(little_memory, shape):
    x = xp.sin(xp.reshape(xp.arange(float(np.prod(shape))), shape)) + 1
    for _ in range(6):  # However often: a part that is read this often is otherwise stored.
        with xp.profile() as run:
            page, text = Page(x), repr(x)
        assert 0 < moved(run) < 2 * KILOBYTES
    assert len(page.html) + len(text) < KILOBYTES
    assert "pending" in page.text


def written(t):
    x = t[:, None] + t
    x[1:-1, 1:-1] += 1
    return x


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (written, "[[ 0 1 2 ... 34998 34999 35000] [ 1 3 4 ... 35000 35001 35001]"),
        (lambda t: xp.roll(t[:, None] + t, 1, axis=0), "[[35000 35001 35002 ... 69998 69999"),
        (lambda t: xp.reshape(t[:, None] + t, (-1,)), "[ 0 1 2 ... 69998 69999 70000]"),
    ],
)
def test_a_seam_does_not_make_showing_compute_everything(little_memory, make, text):
    assert text in " ".join(Page(make(xp.arange(35_001))).text.split())


def test_showing_ten_gigabytes_in_memory_moves_kilobytes(little_memory):
    row = xp.asarray(np.arange(50_000.0))
    with xp.profile() as run:
        page = Page(xp.broadcast_to(row, (25_000, 50_000)))
    assert "10 GB" in page.text and "pending" not in page.text
    assert 0 < moved(run) < 2 * KILOBYTES


@pytest.mark.real_gpu
def test_showing_ten_dense_gigabytes_moves_kilobytes(gpu):
    x = xp.reshape(xp.arange(1.25e9), (25_000, 50_000))
    xp.evaluate(x)
    with xp.profile() as run:
        Page(x)
    assert 0 < moved(run) < 2 * KILOBYTES


def test_a_plan_shows_its_kernels_their_cuts_and_their_source(gpu, always_fuse):
    x = xp.asarray(np.ones((512, 512)))
    plan = xp.explain(xp.exp(x) @ xp.sin(x[:, :32]) + 1)
    assert [kernel.after for kernel in plan.kernels] == [(), (), (1, 2), (3,)]
    with xp.profile() as run:
        page = Page(plan)
    assert run.records == []
    for fact in (plan.headline, "reads 1, 2", "read by a library call", plan.kernels[0].source):
        assert fact in page.text
    assert len(page.elements["details"]) == 3


def test_an_empty_plan_says_why(device):
    x = xp.asarray([1.0, 2.0])
    assert ("profile()" if str(device) == "cpu" else "in memory") in Page(xp.explain(x)).text


def test_a_read_inside_a_library_is_traced_to_the_users_line_too(gpu):
    library = {}
    path = "/env/site-packages/science/checks.py"
    exec(compile("def check(x):\n    return bool(x.any())", path, "exec"), library)
    x = xp.asarray([0.0, 1.0])
    with xp.profile() as run:
        library["check"](x)
    (read,) = run.host_reads
    assert read.line == f"{path}:2"
    assert read.user_line.startswith(__file__)
    assert read.line in str(run) and read.user_line in str(run)
    text = Page(run).text
    assert 'library["check"](x)' in text and "in science/checks.py:2" in text


def test_the_users_text_is_escaped(device, tmp_path):
    path = tmp_path / '<i>"a".py'
    path.write_text("float(xp.sum(x))  # <script>&amp;</script>")
    x = xp.asarray([0.0, 1.0])
    with xp.profile() as run:
        exec(compile(path.read_text(), path, "exec"), {"xp": xp, "x": x})
    page = Page(run)
    assert not {"script", "i"} & set(page.elements)
    assert path.read_text() in page.text
    assert html.escape(str(path)) in page.html
    with np.printoptions(formatter={"all": lambda value: "<i>"}):
        assert "[<i> <i>]" in Page(x).text


def test_a_long_profile_stays_small():
    x = xp.ones(4, device="cpu")
    with xp.profile() as run:
        for _ in range(3000):
            x = x + 1
    page = Page(run)
    assert "3,000" in page.text and "x = x + 1" in page.text
    assert len(page.html) < KILOBYTES


def test_queued_kernels_follow_one_another_and_end_before_a_read():
    def record(kind, at, seconds):
        return Record(kind, "", 0, at, "", "", lambda: seconds)

    records = [record("kernel", 1, 5), record("kernel", 2, 3), record("host read", 10, 7)]
    assert [span[:2] for span in profiles.spans(records, True)] == [(1, 6), (6, 9), (3, 10)]
    records = [record("kernel", 5, 4), record("kernel", 9, 3)]
    assert [span[:2] for span in profiles.spans(records, False)] == [(1, 5), (6, 9)]


def test_importing_the_package_loads_nothing_that_draws():
    code = "import sys, tenferro_xp; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "tenferro_xp" in loaded
    assert not re.search(r"IPython|_interop\.(display|ipython)|\bhtml\b", loaded)
