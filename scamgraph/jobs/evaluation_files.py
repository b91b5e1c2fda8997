"""The files that `evaluate --out` leaves."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scamgraph.detect.evaluation import Evaluation
from scamgraph.output import draft_of

_PNG, _SCORES = b"\x89PNG", b"address,label,fold,"


@contextmanager
def evaluation_files(out: str | Path | None) -> Iterator[Callable[[Evaluation], None]]:
    """Gives the function that writes them. A folder that cannot take them fails at once."""
    if out is None:
        yield lambda _: None
        return
    folder = Path(out).expanduser()
    with (
        draft_of(folder / "scores.csv", _SCORES) as scores,
        draft_of(folder / "precision-recall.png", _PNG) as precision_recall,
        draft_of(folder / "calibration.png", _PNG) as calibration,
    ):

        def write(result: Evaluation) -> None:
            from scamgraph.detect.plots import plot_calibration, plot_precision_recall

            result.scores.write_csv(scores)
            title = f"{result.model}, {result.split} split"
            plot_precision_recall(result.scores, title, precision_recall)
            plot_calibration(result.scores, title, calibration)

        yield write
