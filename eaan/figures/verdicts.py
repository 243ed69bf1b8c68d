"""How the methods that a user named compare, in sentences."""

from eaan.figures.ablations import choices, comparison_table, findings, reference_of, scored
from eaan.workspace.results import Results

JUDGED = ("mAP", "text to photo R@1", "pointing")


def named_verdicts(results: Results) -> list[str]:
    """Each against VTA+WGAN if it is among them, and else against the first."""
    rows, sentences = results.rows_of("named"), []
    for dataset, measure in choices(rows):
        if measure in JUDGED and len(some := scored(rows, dataset, measure)) > 1:
            table = comparison_table(some, measure, reference_of(some))
            sentences += [f"{dataset}: {sentence}" for sentence in findings(table)]
    return sentences
