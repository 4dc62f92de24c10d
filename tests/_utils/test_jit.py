"""A fault in numba's cache is a miss."""

import errno
import importlib
import pickle
import sys

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = "from bnglove._utils.jit import kernel\n@kernel\ndef more(x):\n    return x + {}\n"


@pytest.fixture
def fresh(tmp_path, monkeypatch, write):
    """Return what imports the kernel anew, as another process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    write(SOURCE.format(1), "own_kernel.py")

    def fresh():
        importlib.invalidate_caches()
        sys.modules.pop("own_kernel", None)
        return importlib.import_module("own_kernel").more

    assert fresh()(1) == 2
    return fresh


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        ("nbi", b""),
        ("nbi", pickle.dumps(numba.__version__) + b"cbnglove.moved\nThing\n."),
        ("nbc", b""),
        ("nbc", b"\0" * 100),
    ],
    ids=["empty index", "moved module", "empty code", "zeros"],
)
def test_a_damaged_cache_is_made_again(fresh, tmp_path, ending, content):
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(content)
    assert fresh()(1) == 2
    again = fresh()
    assert (again(1), len(again.stats.cache_hits)) == (2, 1)


@pytest.mark.parametrize("step", ["_save_index", "_save_data"])
def test_a_full_disk_leaves_no_older_code_in_use(fresh, write, monkeypatch, step):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    write(SOURCE.format(100), "own_kernel.py")
    monkeypatch.setattr(IndexDataCacheFile, step, refuse)
    assert fresh()(1) == fresh()(1) == 101
