"""The disk cache may be in any state, and costs at most a compilation."""

import errno
import os
import stat
import subprocess
import sys
import types

import pytest

import tenferro_xp as xp
from tenferro_xp._backends.cuda import cache, compiler

KEY = "a" * 64


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TENFERRO_CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


@pytest.fixture
def toolchain(monkeypatch):
    def build(source, headers, arch):
        fake.built.append(source)
        return f"binary of {source} for {arch}".encode()

    fake = types.SimpleNamespace(identity=lambda: "one", build=build, built=[])
    monkeypatch.setattr(compiler, "toolchain", fake)
    return fake


def test_only_misses_compile_and_are_reported(toolchain):
    compiler.binaries(["b"], 90)
    with xp.profile() as run:
        found = compiler.binaries(["a", "b", "c"], 90)
    assert found == [f"binary of {x} for 90".encode() for x in "abc"]
    assert sorted(toolchain.built) == ["a", "b", "c"]
    assert len(run.compilations) == 2


def test_the_key_covers_toolchain_architecture_and_nested_headers(toolchain, monkeypatch):
    texts = {"outer.cuh": ("", ["inner.cuh"]), "inner.cuh": ("old", ["outer.cuh"])}
    monkeypatch.setattr(compiler, "_header", texts.get)
    source = '#include "outer.cuh"'
    compiler.binaries([source], 90)
    compiler.binaries([source], 80)
    toolchain.identity = lambda: "another"
    compiler.binaries([source], 80)
    texts["inner.cuh"] = ("new", [])
    compiler.binaries([source], 80)
    compiler.binaries([source], 80)
    assert len(toolchain.built) == 4


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-1], lambda x: x[:-1] + b"?"])
def test_a_damaged_file_is_compiled_again_and_repaired(toolchain, folder, damage):
    expected = compiler.binaries(["a"], 90)
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert compiler.binaries(["a"], 90) == compiler.binaries(["a"], 90) == expected
    assert len(toolchain.built) == 2


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("call", ["os.replace", "tempfile.mkstemp", "os.makedirs"])
def test_a_full_or_read_only_disk_still_serves_what_it_has(
    toolchain, folder, monkeypatch, code, call
):
    def refuse(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    expected = compiler.binaries(["a"], 90)
    monkeypatch.setattr(call, refuse)
    monkeypatch.setattr("os.utime", refuse)
    assert compiler.binaries(["a", "b"], 90) == [*expected, b"binary of b for 90"]
    assert toolchain.built == ["a", "b"]
    assert len(list(folder.iterdir())) == 1


def test_a_file_in_place_of_the_folder_is_a_miss(toolchain, folder):
    folder.write_text("not a folder")
    assert compiler.binaries(["a"], 90) == [b"binary of a for 90"]


def test_the_cache_is_private_and_distrusts_what_others_can_write(folder):
    cache.store(KEY, b"code")
    (path,) = folder.iterdir()
    assert [stat.S_IMODE(x.stat().st_mode) for x in (folder, path)] == [0o700, 0o600]
    assert cache.load(KEY) == b"code"
    path.chmod(0o666)
    assert not cache.load(KEY)


def test_the_least_recently_used_go_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setattr(cache, "STORES_PER_TRIM", 1)
    keys = [f"{k:064x}" for k in range(6)]
    for age, key in enumerate(keys):
        cache.store(key, bytes(968))
        os.utime(folder / f"{key}.kernel", (age, age))
    (folder / "notes.txt").write_bytes(bytes(9000))
    cache.load(keys[0])
    monkeypatch.setattr(cache, "MAX_BYTES", 3000)
    cache.store(KEY, b"new")
    assert [bool(cache.load(key)) for key in keys] == [True, False, False, False, True, True]
    assert (folder / "notes.txt").exists()


def test_processes_that_share_the_cache_never_see_half_a_file():
    script = f"""
import sys
from tenferro_xp._backends.cuda import cache
for _ in range(100):
    cache.store({KEY!r}, sys.argv[1].encode() * 200_000)
    assert cache.load({KEY!r}) in (b"x" * 200_000, b"y" * 200_000)
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, letter]) for letter in "xy"]
    assert [writer.wait(60) for writer in writers] == [0, 0]
