"""Packing and unpacking test archives with the standard library alone."""

import io
import json
import tarfile
import zipfile

from voc_eval.loading.class_lists import VOC_CLASSES

MAIN = "results/VOC2012/Main/"
CAR = f"{MAIN}comp4_det_test_car.txt"
LINE = "a 0.9 10 10 50 50\n"


def whole(prefix=f"{MAIN}comp4_det_test_", text=LINE):
    return {f"{prefix}{name}.txt": text for name in VOC_CLASSES}


def _bytes(data):
    return data.encode() if isinstance(data, str) else data


def write_tar(path, files, *members, mode="w:gz"):
    with tarfile.open(path, mode) as tar:
        for name, data in files.items() if isinstance(files, dict) else files:
            member = tarfile.TarInfo(name)
            member.size = len(_bytes(data))
            tar.addfile(member, io.BytesIO(_bytes(data)))
        for member in members:
            tar.addfile(member)
    return path


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def write_folder(path, files):
    for name, data in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(_bytes(data))
    return path


def read_tar(path):
    with tarfile.open(path, "r:gz") as tar:
        return {member.name: tar.extractfile(member).read().decode() for member in tar}


def read_zip(path):
    with zipfile.ZipFile(path) as archive:
        (name,) = archive.namelist()
        return json.loads(archive.read(name))
