"""What every report on trials says about them, and about how they were modelled."""

from collections.abc import Sequence
from dataclasses import dataclass

from escapekit.core.errors import counted, listing
from escapekit.reporting.page import Picture, Section
from escapekit.strategies.model import Model

AKAIKE_1974 = (
    "Akaike H (1974). A new look at the statistical model identification. IEEE Transactions on Automatic "
    "Control 19, 716–723."
)
PEREZ_CRUZ_2008 = (
    "Pérez-Cruz F (2008). Kullback-Leibler divergence estimation of continuous distributions. IEEE "
    "International Symposium on Information Theory, 1666–1670."
)
ANGLES = (
    "All angles are measured from the prey's heading at onset, seen from above, and are positive to its "
    "left. The bearing φ is where the threat is, its heading ψ is where it is going, and the deviation λ = "
    "ψ − φ − 180° is how far to its own left of the prey it aims."
)


@dataclass(frozen=True)
class Facts:
    trials: int
    turn_definition: str
    by: Sequence[str]
    cluster: str | None
    clusters: int
    folded: bool

    @property
    def turn(self) -> str:
        return f"The turn is {self.turn_definition}. Another definition of the turn can give another answer."

    @property
    def data_methods(self) -> str:
        grouped = f", pooled and grouped by {listing(self.by)}" if self.by else ""
        folded = " The trials were mirrored to put every threat on one side." if self.folded else ""
        return (
            f"We analysed {counted(self.trials, 'escape')}{grouped}. The turn was "
            f"{self.turn_definition}.{folded}"
        )

    def bootstrap_methods(self, resamples: int, seed: int | None) -> str:
        if not resamples:
            return ""
        unit = f"the {self.clusters:,} values of '{self.cluster}'" if self.cluster else "the trials"
        return (
            f"All models were refitted to the same {counted(resamples, 'bootstrap resample')} of {unit} "
            f"(seed {seed}); intervals are 95% percentile intervals, widened by Student's t for the number "
            "of units."
        )

    @property
    def conventions(self) -> Section:
        caption = (
            "Left: the definitions. Right: some of your trials as they were understood. Check them against "
            "the videos: one wrong sign changes the answer."
        )
        return Section("Conventions", [f"{ANGLES} {self.turn}", Picture("conventions", caption)])


def noise_methods(models: Sequence[Model]) -> str:
    cues = "bearing" + (
        f" and {models[0].noise_on}" if any(model.strategy.uses_heading for model in models) else ""
    )
    tied = " Noise levels that cannot be told apart were tied." if any(model.tied for model in models) else ""
    limits = dict.fromkeys(model.max_turn_deg for model in models if model.max_turn_deg is not None)
    sizes = listing(["a fitted size" if limit == "fit" else f"{limit:g}°" for limit in limits])
    limited = (
        f" Limited variants compressed the intended turn to at most {sizes} (their Eq. 12; a monotone curve "
        "below 90°)."
        if limits
        else ""
    )
    return (
        f"The perceived {cues} and the executed turn had independent von Mises noise with concentration "
        f"1/σ², fitted by maximum likelihood with a global search over σ from 0.01 to π.{tied}{limited}"
    )
