"""voc-eval classify"""

from dataclasses import replace
from typing import Any

import click

from ..protocol import SWITCHES
from .options import PATH, SectionedCommand, rule_option, unlisted_images_option
from .outputs import Plot, deliver, output_options, plot_option, write_plots


@click.command("classify", cls=SectionedCommand)
@click.argument("gt", type=PATH)
@click.argument("results", type=PATH)
@output_options(csv="each class's metrics as CSV", curves="each class's curve as CSV")
@plot_option(
    pr="each class's PR curve",
    roc="the ROC and PR curves side by side",
    ap="a bar chart of each class's AP",
)
@click.option(
    "--protocol",
    type=click.Choice(["voc2007", "voc2010", "voc2012"], case_sensitive=False),
    help="The scoring rules. Default: voc2007 for a VOC2007 to VOC2009 folder, otherwise voc2012.",
)
@click.option(
    "--ap",
    type=click.Choice(["11-point", "all-point"]),
    help="How AP is computed for the mAP. Default: as in the protocol.",
)
@click.option(
    "--recall-grid",
    type=click.Choice(list(SWITCHES["recall_grid"])),
    help="How the 11 recall levels are rounded: as in NumPy and Octave (step, the default), as in "
    "MATLAB (two-ended), or as k/10 (exact).",
)
@rule_option("only_classes")
@click.option(
    "--image-set",
    type=PATH,
    metavar="FILE|NAME",
    help="The images to score: a file that lists them, or a name such as val. Default: the set in "
    "the names of the results files.",
)
@click.option("--rename", metavar="OLD=NEW", multiple=True, help="Rename a class. Can be repeated.")
@unlisted_images_option
@click.option(
    "--unknown-classes",
    type=click.Choice(["skip"]),
    help="Skip the results of classes that have no labels.",
)
@click.option(
    "--encoding", metavar="NAME", help="The encoding of files that are not UTF-8, such as cp1252."
)
def command(gt: str, results: str, plots: list[Plot], **options: Any) -> None:
    """Score the VOC classification task, with AP and ROC-AUC.

    GT contains the label files CLASS_SET.txt, as a VOC folder does in ImageSets/Main. RESULTS
    contains one file of `id score` lines per class. Each can be a folder, an archive or a file.

    \b
    Example:
      voc-eval classify VOCdevkit/VOC2007 results/
    """
    from ..curves import classify
    from ..report.curves import points_csv
    from ..report.tasks import classification_blocks, classification_csv

    result = classify(gt, results, **options)
    result = replace(result, warnings=(*result.warnings, *write_plots(plots, result)))
    deliver(
        classification_blocks(result),
        result.warnings,
        json=result.to_dict,
        csv=lambda: classification_csv(result),
        curves=lambda: points_csv(result.curves),
    )
