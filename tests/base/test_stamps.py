import os

from bt_critters.base.stamps import Stamp


def test_a_change_that_keeps_the_size_and_the_time_is_noticed_once(tmp_path):
    file = tmp_path / "tree.yaml"
    file.write_text("tree: success")
    stamp, before = Stamp(file), file.stat()
    file.write_text("tree: failure")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [stamp.has_changed(), stamp.has_changed()] == [True, False]


def test_saving_the_same_text_is_no_change_but_vanishing_is(tmp_path):
    file = tmp_path / "tree.yaml"
    file.write_text("tree: success")
    stamp = Stamp(file)
    file.write_text("tree: success")
    assert not stamp.has_changed()
    file.unlink()
    assert stamp.has_changed()
