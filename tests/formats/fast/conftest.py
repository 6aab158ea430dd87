import pytest

from voc_eval.formats import coco_scanner as coco
from voc_eval.formats import voc_xml_scanner as voc_xml
from voc_eval.io import pieces, scanning
from voc_eval.kernels import compiler


@pytest.fixture
def small_pieces(monkeypatch):
    """Scan even the smallest input, and cut it several times."""
    monkeypatch.setattr(pieces, "LEAST_BYTES", 0)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 150)


@pytest.fixture(params=["machine code", pytest.param("bounds checked", marks=pytest.mark.slow)])
def both_builds(request, small_pieces, monkeypatch):
    monkeypatch.setenv("VOC_EVAL_THREADS", "1")  # starting threads would be most of the time
    if request.param == "bounds checked":
        for module, name in [
            (pieces, "number_tokens"),
            (coco, "count_brackets"),
            (coco, "scan_records"),
            (scanning, "scan_lines"),
            (voc_xml, "scan_documents"),
        ]:
            checked = compiler.jitted(getattr(module, name).function, boundscheck=True)
            monkeypatch.setattr(module, name, checked)
