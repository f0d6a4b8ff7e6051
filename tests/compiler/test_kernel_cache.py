import numba
import pytest

import bt_critters as bt
from bt_critters.compiler.machine.jit import EntryPoint


def doubler():
    def double(number):
        return 2 * number

    return EntryPoint(double)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_a_miss_and_is_mended(tmp_path, caplog, damaged):
    doubler()(1)
    (file,) = tmp_path.rglob(damaged)
    file.write_bytes(file.read_bytes()[:40])
    assert [doubler()(2), doubler()(3)] == [4, 6]
    assert caplog.text.count("Compiling `double`") == 2


def test_a_cache_that_cannot_be_written_is_ignored(tmp_path):
    doubler()(1)
    (file,) = tmp_path.rglob("*.nbc")
    file.unlink()
    file.mkdir()
    assert doubler()(2) == 4


def test_turning_the_compiler_off_is_explained(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(bt.Error, match="NUMBA_DISABLE_JIT"):
        doubler()(1)
