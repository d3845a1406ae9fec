"""Published traces, to set beside a model's free recall in running chats."""

from dataclasses import dataclass
from typing import NamedTuple


class PrintedTrace(NamedTuple):
    """Valences as printed, to two decimals, and the data matrices said to lie behind them."""

    both: float
    associate_only: float
    rhyme_only: float
    neither: float
    gross_associate: float
    gross_rhyme: float
    counts_ar: tuple[int, int, int, int]
    counts_ra: tuple[int, int, int, int]


@dataclass(frozen=True)
class Reference:
    subject: str
    source: str
    doubts: str
    encodings: dict[str, PrintedTrace]


REFERENCES = (
    Reference(
        subject="People",
        source="Tulving and Watkins (1975), doi:10.1037/h0076782, as given by J.-M. Chauvet (2024)",
        doubts=(
            "Not checked against the 1975 paper. Chauvet's counts for rhyme encoding give his "
            "printed matrix only if two of them (126 and 97) are exchanged."
        ),
        encodings={
            "associate": PrintedTrace(
                0.33, 0.19, 0.12, 0.36, 0.52, 0.45, (242, 159, 96, 271), (278, 67, 142, 281)
            ),
            "rhyme": PrintedTrace(
                0.27, 0.16, 0.16, 0.41, 0.43, 0.43, (232, 126, 97, 313), (238, 94, 126, 310)
            ),
        },
    ),
    Reference(
        subject="Mistral-7B",
        source="J.-M. Chauvet (2024); counts from his TulvingTest repository (CC BY-SA 4.0)",
        doubts=(
            "96 trials. The published code asks each probe separately and scores by substring, "
            "and its encoding labels disagree with the prompt in 44 trials."
        ),
        encodings={
            "associate": PrintedTrace(
                0.01, 0.47, 0.10, 0.42, 0.49, 0.11, (1, 9, 2, 12), (1, 2, 13, 8)
            ),
            "rhyme": PrintedTrace(0.02, 0.36, 0.12, 0.50, 0.38, 0.14, (2, 8, 3, 11), (0, 3, 8, 13)),
        },
    ),
)
