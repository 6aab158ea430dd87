"""A challenge's host runs evaluate and check on strangers' uploads, here under a memory cap."""

import gzip
import os
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.effort import some
from tests.submission.archives import CAR, LINE, MAIN, write_folder, write_tar, write_zip

resource = pytest.importorskip("resource")
CAP = 2 << 30
SECRET = "the-host's-secret"


def special(kind, target=""):
    member = tarfile.TarInfo(CAR)
    member.type, member.linkname = kind, str(target)
    return member


def tar_bomb(path, kind=tarfile.REGTYPE):
    """Joined gzip members read as one stream, so 4 GiB take no time to make."""
    member = tarfile.TarInfo(CAR)
    member.type, member.size = kind, 4 << 30
    path.write_bytes(gzip.compress(member.tobuf()) + gzip.compress(b"\n" * (1 << 20)) * 4096)


def zip_link(path, target):
    with zipfile.ZipFile(path, "w") as archive:
        member = zipfile.ZipInfo(CAR)
        member.external_attr = 0o120777 << 16
        archive.writestr(member, str(target))


UPLOADS = {
    "symlink": (lambda p, s: write_tar(p, {}, special(tarfile.SYMTYPE, s)), "is a link"),
    "hard link": (lambda p, s: write_tar(p, {}, special(tarfile.LNKTYPE, s)), "is a link"),
    "pipe": (lambda p, s: write_tar(p, {}, special(tarfile.FIFOTYPE)), "is a link or a device"),
    "zip link": (zip_link, "is a link"),
    "dot dot": (lambda p, s: write_tar(p, {f"../{s.name}": LINE}), "points outside"),
    "absolute": (lambda p, s: write_tar(p, {str(s): LINE}), "points outside"),
    "zip dot dot": (lambda p, s: write_zip(p, {f"..\\{s.name}": LINE}), "points outside"),
    "bomb": (lambda p, s: tar_bomb(p), "limit"),
    "bomb in a header": (lambda p, s: tar_bomb(p, tarfile.XHDTYPE), "header"),
    "zip bomb": (lambda p, s: write_zip(p, {CAR: b"\n" * (80 << 20)}), "limit"),
    "deep JSON": (lambda p, s: write_zip(p, {"a.json": '[{"bbox":' + "[" * 10**6}), "deep"),
    "member twice": (lambda p, s: write_tar(p, [(CAR, LINE), (CAR, LINE)]), "twice"),
    "class twice": (
        lambda p, s: write_tar(p, {CAR: LINE, f"{MAIN}old/comp4_det_test_car.txt": LINE}),
        "both contain",
    ),
}


def snapshot(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


@pytest.mark.parametrize("upload", some(UPLOADS))
def test_it_is_refused_and_does_no_harm(tmp_path, upload):
    files = {"secret.txt": SECRET, "host/gt/a.txt": "car 10 10 50 50", "host/test.txt": "a\n"}
    host = write_folder(tmp_path, files) / "host"
    make, cause = UPLOADS[upload]
    make(host / "upload", tmp_path / "secret.txt")
    before = snapshot(tmp_path)
    for words in (["evaluate", "gt"], ["check"]):
        done = subprocess.run(
            [sys.executable, "-m", "voc_eval", *words, "upload", "--image-set", "test.txt"],
            cwd=host,
            env=os.environ | {"TMPDIR": str(host), "OPENBLAS_NUM_THREADS": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
            capture_output=True,
            text=True,
            check=False,
        )
        said = " ".join((done.stdout + done.stderr).split())
        assert (done.returncode, cause in said) == (1, True), said
        assert "Traceback" not in said and SECRET not in said
    assert snapshot(tmp_path) == before
