import pytest

from voc_eval.io import pieces


@pytest.fixture(params=["general", "scanned"])
def both_readers(request, monkeypatch):
    monkeypatch.setattr(pieces, "LEAST_BYTES", 0 if request.param == "scanned" else 1 << 40)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 3000)
