"""The benchmark's rows. Each checks the metrics, and then yields the cells of its lines."""

import compileall
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from .measure import HERE, PEERS, Bench, Command, Run, agree, run

Line = tuple[str, str, str, str]  # work, voc-eval, beside, ratio
OURS = "voc-eval"
CONTESTANT = HERE / "contestant.py"
DEMO = HERE.parents[1] / "fixtures" / "demo"
# Each form of a workload: its two sides, and what it takes to read them.
FORMS = {
    "VOC files": "Annotations results",
    "COCO JSON": "gt.json det.json",
    "YOLO folders": "yolo/labels yolo/predictions --image-size=640x480",
    "CSV": "gt.csv det.csv",
    "JSON Lines": "gt.json det.jsonl",
    "JSON with one score in quotes": "gt.json det-odd.json",
    "JSON with one NaN, skipped": "gt.json det-nan.json --bad-boxes=skip",
}
VOC, COCO, YOLO, CSV, LINES = list(FORMS)[:5]


def command(folder: Path, form: str = COCO, verb: str = "evaluate") -> Command:
    truth, detections, *options = FORMS[form].split()
    options += ["--protocol", "voc2007" if form == VOC else "coco"]
    output = ["--output", folder / "report.html"] if verb == "report" else ["--json", "-"]
    return ["-m", "voc_eval", verb, folder / truth, folder / detections, *options, *output]


def peers(folder: Path, part: str = "whole", kind: str = "bbox") -> dict[str, Command]:
    return {peer: [CONTESTANT, "peer", peer, folder, part, kind] for peer in PEERS}


def cost(one: Run) -> str:
    time = f"{one.seconds:.2f} s" if one.seconds >= 0.2 else f"{1000 * one.seconds:.0f} ms"
    return f"{time}, {one.megabytes:,.0f} MB"


def beside(work: str, ours: Run, name: str, other: Run, by: str = "seconds") -> Line:
    ratio = getattr(ours, by) / getattr(other, by)
    return (
        work,
        cost(ours),
        f"{name}: {cost(other)}",
        f"{ratio:.2f}" if ratio >= 0.05 else f"{ratio:.3f}",
    )


def beside_best_peer(work: str, runs: dict[str, Run], by: str = "seconds") -> Line:
    peer = min(PEERS, key=lambda name: getattr(runs[name], by))
    return beside(work, runs[OURS], peer, runs[peer], by)


def check(form: str, folder: Path, runs: dict[str, Run]) -> None:
    """Hold a form to the peers. They read only COCO JSON, and have no VOC protocol."""
    if form == VOC:
        agree({form: runs[OURS], "arrays": run([CONTESTANT, "arrays", folder, "voc2007"])})
    elif form in (YOLO, CSV):
        # These have no crowds, and YOLO has six digits.
        agree({form: runs[OURS], "arrays": run([CONTESTANT, "arrays", folder, "coco", ""])}, 1e-4)
    ours = runs[OURS] if "JSON" in form else run(command(folder))
    agree({form: ours} | {name: one for name, one in runs.items() if name != OURS})


def whole_process(name: str, form: str, bench: Bench) -> Iterator[Line]:
    folder = bench.workload(name)
    most = 3 if name == "many-classes" else 99
    runs = bench.race({OURS: command(folder, form), **peers(folder)}, most)
    check(form, folder, runs)
    yield beside_best_peer(f"{form} to metrics", runs)


def other_shape(name: str, kind: str, options: list[str], bench: Bench) -> Iterator[Line]:
    folder = bench.workload(name)
    runs = bench.race({OURS: [*command(folder), *options], **peers(folder, kind=kind)})
    agree(runs)
    yield beside_best_peer(f"{COCO} to metrics", runs)
    yield beside_best_peer("its peak memory", runs, "megabytes")


def rotated(bench: Bench) -> Iterator[Line]:
    """hotcoco has no DOTA protocol, so the metrics are held together under COCO's."""
    folder, start = bench.workload("rotated"), ["-m", "voc_eval", "evaluate", "--json", "-"]
    job = [*start, folder / "labelTxt", folder / "results", "--protocol", "dota"]
    runs = bench.race({OURS: job, "hotcoco": peers(folder, kind="obb")["hotcoco"]})
    agree({OURS: run([*command(folder), "--iou-type", "obb"]), "hotcoco": runs["hotcoco"]})
    yield beside("DOTA's files to metrics", runs[OURS], "hotcoco", runs["hotcoco"])


def own_rules(name: str, bench: Bench) -> Iterator[Line]:
    """No peer has these protocols. The tests hold them to their originals."""
    folder = bench.workload(name)
    job = ["-m", "voc_eval", "evaluate", folder / "gt", folder / "det", "--json", "-"]
    runs = bench.race({OURS: job, "coco": command(bench.workload("coco"))})
    yield beside("its own files to metrics", runs[OURS], "`coco`", runs["coco"])


def other_forms(bench: Bench) -> Iterator[Line]:
    folder = bench.workload("coco", forms=True)
    runs = bench.race({form: command(folder, form) for form in FORMS if form != VOC})
    usual = runs.pop(COCO)
    for form, ours in runs.items():
        check(form, folder, {OURS: ours, COCO: usual})
        yield beside(f"`coco` as {form}", ours, f"as {COCO}", usual)


def first_run(bench: Bench) -> Iterator[Line]:
    """Lay the package out as pip does, and run it with an empty home folder."""
    job, rounds = command(bench.workload("coco")), []
    for _ in range(bench.repeats):
        site, home = (tempfile.mkdtemp(dir=bench.scratch) for _ in range(2))
        package = Path(find_spec("voc_eval").origin).parent
        shutil.copytree(package, f"{site}/voc_eval", ignore=shutil.ignore_patterns("*.pyc"))
        compileall.compile_dir(site, quiet=1)
        rounds.append([run(job, cwd=site, HOME=home) for _ in range(2)])
    first, later = (Run.median(runs) for runs in zip(*rounds, strict=True))
    agree({"first run": first, "second run": later})
    yield beside("`coco`, just installed", first, "the second run", later)


def demo(bench: Bench) -> Iterator[Line]:
    job = ["-m", "voc_eval", "evaluate", DEMO / "dataset", DEMO / "good"]
    runs = bench.race({OURS: job, "numpy": ["-c", "import numpy"]})
    yield beside("338 detections", runs[OURS], "`import numpy`", runs["numpy"])


def ten_times(form: str, bench: Bench) -> Iterator[Line]:
    name = "voc" if form == VOC else "coco"
    small, large = bench.workload(name), bench.workload(f"{name}-x10", forms=form == COCO)
    runs = bench.race({OURS: command(large, form), name: command(small, form)}, most=3)
    tenth = runs.pop(name)
    runs |= {peer: run(job) for peer, job in peers(large).items()}  # their peak hardly varies
    check(form, large, runs)
    yield beside("ten times the size", runs[OURS], f"`{name}`", tenth)
    yield beside_best_peer("its peak memory", runs, "megabytes")
    for other in (CSV, LINES) if form == COCO else ():
        check(other, large, {OURS: (ours := run(command(large, other))), COCO: runs[OURS]})
        yield beside(f"its peak memory as {other}", ours, f"as {COCO}", runs[OURS], "megabytes")


def loaded(bench: Bench) -> Iterator[Line]:
    folder = bench.workload("coco")
    runs = bench.race({OURS: [CONTESTANT, "json", folder, "coco"], **peers(folder, "loaded")})
    agree(runs)
    yield beside_best_peer("`coco`, already in memory", runs)
    folder, sort = bench.workload("voc"), "a stable argsort of the scores"
    jobs = {OURS: [CONTESTANT, "arrays", folder, "voc2007"], sort: [CONTESTANT, "argsort", folder]}
    runs = bench.race(jobs)
    agree({"arrays": runs[OURS], VOC: run(command(folder, VOC))})
    yield beside("`voc`, already in memory", runs[OURS], sort, runs[sort])


def cocoeval(bench: Bench) -> Iterator[Line]:
    folder, peer = bench.workload("coco"), "faster_coco_eval"
    runs = bench.race(
        {name: [CONTESTANT, "drop_in", name, folder] for name in (OURS, peer)}, most=3
    )
    agree(runs)
    yield beside("`evaluate`, `accumulate` and `summarize`", runs[OURS], peer, runs[peer])


def training(bench: Bench) -> Iterator[Line]:
    job = [CONTESTANT, "training", bench.workload("voc")]
    runs = bench.race({protocol: [*job, protocol] for protocol in ("voc2007", "coco", "peer")})
    agree({name: runs[name] for name in ("coco", "peer")})
    for protocol in ("voc2007", "coco"):
        work = f"`update` and `compute`, {protocol}"
        yield beside(work, runs[protocol], "hotcoco's `StreamingEval`", runs["peer"])


def pycocotools(bench: Bench) -> Iterator[Line]:
    folder = bench.workload("coco")
    others = {
        name: [CONTESTANT, "peer", name, folder, "whole"] for name in ("pycocotools", "hotcoco")
    }
    agree(runs := bench.race({OURS: command(folder), **others}, most=3))
    for name in others:
        yield beside(f"`coco` as {COCO} to metrics", runs[OURS], name, runs[name])


def torchmetrics(bench: Bench) -> Iterator[Line]:
    if not (find_spec("torchmetrics") and find_spec("torchvision")):
        yield "not run: it needs torchmetrics and torchvision", "", "", ""
        return
    job = [CONTESTANT, "training", bench.workload("coco")]
    modules = {OURS: "voc_eval.training.torchmetrics", "theirs": "torchmetrics.detection"}
    agree(runs := bench.race({name: [*job, module] for name, module in modules.items()}, most=1))
    yield beside("`update` and `compute` on `coco`", runs[OURS], "torchmetrics", runs["theirs"])


def in_proportion(shape: str, work: str, usual: str | None, bench: Bench) -> Iterator[Line]:
    """Evaluate the `coco` workload's boxes in an awkward shape, beside their usual one."""

    def reshaped(name: str) -> Path:
        run([HERE / "reshape.py", name, bench.workload("coco"), bench.scratch / name])
        return bench.scratch / name

    folders = {OURS: reshaped(shape), "usual": reshaped(usual) if usual else bench.workload("coco")}
    for protocol in ("coco", "voc2012"):
        jobs = {name: [CONTESTANT, "json", folder, protocol] for name, folder in folders.items()}
        runs = bench.race(jobs, most=3)
        if protocol == "coco":
            agree({OURS: runs[OURS], PEERS[0]: run(peers(folders[OURS])[PEERS[0]])})
        yield beside(f"{work}, {protocol}", runs[OURS], "usual shape", runs["usual"])


def analysis(verb: str, names: list[str], bench: Bench) -> Iterator[Line]:
    for name in names:
        folder, form = bench.workload(name), VOC if name == "voc" else COCO
        job = list(command(folder, form, verb))
        if verb == "explain":  # a value that nothing gives, so that the search runs to its end
            job += ["--target", "0.123456789"]
        elif verb == "report":
            if not (pictures := bench.scratch / "pictures").exists():
                run([CONTESTANT, "pictures", pictures, 5000])
            job += ["--images", pictures]
        runs = bench.race({OURS: job, "evaluate": command(folder, form)}, most=3)
        page = folder / "report.html"
        size = f", a page of {page.stat().st_size / 1e6:.1f} MB" if verb == "report" else ""
        yield beside(f"on `{name}`{size}", runs[OURS], "`evaluate`", runs["evaluate"])


def compare(bench: Bench) -> Iterator[Line]:
    for protocol, classes in (("voc2007", 20), ("coco", 80)):
        job = [CONTESTANT, "compare", protocol, classes]
        runs = bench.race({OURS: [*job, 1000], "once": [*job, 0]}, most=3)
        work = f"1,000 resamples of two models, {protocol}"
        yield beside(work, runs[OURS], "scoring both once", runs["once"])


def rank(bench: Bench) -> Iterator[Line]:
    """The models are the `voc` workload's, each with other noise on its scores."""
    folder = bench.workload("voc")
    models = [folder / "models" / f"{number:02}" for number in range(20)]
    if not (folder / "models" / "done").exists():
        run([HERE / "rivals.py", folder / "results", *models])
        (folder / "models" / "done").touch()

    def job(verb: str, *detections: Path) -> Command:
        options = ["--protocol", "voc2007", "--json", "-"]
        return ["-m", "voc_eval", verb, folder / "Annotations", *detections, *options]

    runs = bench.race({OURS: job("rank", *models), "two": job("rank", *models[:2])}, most=3)
    alone = sorted((run(job("evaluate", model)).metrics[0] for model in models), reverse=True)
    agree({OURS: runs[OURS], "evaluate": Run(0, 0, alone)})
    work = "20 models of `voc` from files, 1,000 resamples"
    yield beside(work, runs[OURS], "2 models", runs["two"])
    yield beside("its peak memory", runs[OURS], "2 models", runs["two"], "megabytes")


def curves(bench: Bench) -> Iterator[Line]:
    runs = bench.race({name: [CONTESTANT, "curves", name] for name in (OURS, "sklearn")}, most=1)
    agree(runs)
    yield beside("AP and ROC-AUC of 10,000,000 scores", runs[OURS], "scikit-learn", runs["sklearn"])


ROWS = {
    "demo": demo,  # first, as a child's peak memory starts from ours, which large reports raise
    "coco": partial(whole_process, "coco", COCO),
    "pycocotools": pycocotools,
    "coco-raw": partial(whole_process, "coco-raw", COCO),
    "crowded": partial(whole_process, "crowded", COCO),
    "voc": partial(whole_process, "voc", VOC),
    "many-classes": partial(whole_process, "many-classes", COCO),
    "masks": partial(other_shape, "masks", "segm", ["--iou-type", "segm"]),
    "lvis": partial(other_shape, "lvis", "lvis", ["--protocol", "lvis"]),
    "rotated": rotated,
    "kitti": partial(own_rules, "kitti"),
    "wider-face": partial(own_rules, "wider-face"),
    "forms": other_forms,
    "first-run": first_run,
    "coco-x10": partial(ten_times, COCO),
    "voc-x10": partial(ten_times, VOC),
    "loaded": loaded,
    "cocoeval": cocoeval,
    "training": training,
    "torchmetrics": torchmetrics,
    "one-image": partial(
        in_proportion, "one-image", "100,000 detections and 5,000 objects", "one-class"
    ),
    "equal-scores": partial(in_proportion, "equal-scores", "all scores equal", None),
    "explain": partial(analysis, "explain", ["voc", "coco", "crowded"]),
    "diagnose": partial(analysis, "diagnose", ["coco", "many-classes-small"]),
    "report": partial(analysis, "report", ["voc", "coco", "many-classes-small"]),
    "compare": compare,
    "rank": rank,
    "curves": curves,
}
