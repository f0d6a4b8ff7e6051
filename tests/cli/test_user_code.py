import pickle

import pytest

import bt_critters as bt
from bt_critters.cli.user_code import WorkerCode


def test_a_worker_refuses_code_that_differs_from_the_runs(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (file := tmp_path / "edited_scores.py").write_text("def score(brain): return 1")
    sent = pickle.dumps(WorkerCode(file))
    file.write_text("def score(brain): return 2")
    received = pickle.loads(sent)
    with pytest.raises(bt.Error, match="differs from the one that the run began with"):
        received["score"]
    assert pickle.loads(pickle.dumps(WorkerCode(file)))["score"](None) == 2
