"""voc-eval classify"""

from dataclasses import replace
from typing import Any

import click

from ..protocol import SWITCHES
from .options import SectionedCommand, rule_option, unlisted_images_option
from .outputs import Plot, deliver, output_options, plot_option, write_plots


@click.command("classify", cls=SectionedCommand)
@click.argument("gt")
@click.argument("results")
@output_options(csv="each class's metrics as CSV", curves="each class's curve as CSV")
@plot_option(pr="each class's PR curve", roc="ROC beside PR", ap="AP as bars")
@click.option(
    "--protocol",
    type=click.Choice(["voc2007", "voc2010", "voc2012"], case_sensitive=False),
    help="Default: voc2007 for a VOC2007 to VOC2009 folder, otherwise voc2012.",
)
@click.option("--ap", type=click.Choice(["11-point", "all-point"]), help="The rule behind mAP.")
@click.option(
    "--recall-grid",
    type=click.Choice(list(SWITCHES["recall_grid"])),
    help="The 11 recall levels: as NumPy and Octave (the default), as MATLAB, or k/10.",
)
@rule_option("only_classes")
@click.option(
    "--image-set", metavar="FILE|NAME", help="Default: the one that the results files name."
)
@click.option("--rename", metavar="OLD=NEW", multiple=True, help="Rename a class; may be repeated.")
@unlisted_images_option
@click.option(
    "--unknown-classes",
    type=click.Choice(["skip"]),
    help="Leave out results for classes without labels.",
)
@click.option("--encoding", metavar="NAME", help="Of files that are not UTF-8, such as cp1252.")
def command(gt: str, results: str, plots: list[Plot], **options: Any) -> None:
    """Score the VOC classification task, with AP and ROC-AUC.

    GT holds the label files CLASS_SET.txt, as a VOC folder does in ImageSets/Main. RESULTS holds a
    file of `id score` lines for each class. Each is a folder, an archive or a single file.

    \b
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
