"""The rules by which the claims of Boshy and Ruppin (2003) are judged.

A score is a champion's mean on unseen arenas. Lengths and neurons are population means.
"""

from collections.abc import Iterable

import numpy as np

from neurula.analysis.statistics import rank_test
from neurula.analysis.wording import p_value
from neurula.papers.data import Data, spread
from neurula.papers.experiment import Check
from neurula.papers.soce_measures import MOTORS

GOOD = 0.3  # Section 4.
SIMILAR = 0.9  # A mean score that is at least this share of another counts as similar.
FEW_NEURONS = 5.5  # It still rounds to the paper's 4 to 5.
FULL_LEVEL = 15
VARIANTS = ("two zones", "wait to eat")


def _each(data: Data, conditions: Iterable[str], measure: str, style: str = ".3f") -> str:
    return "; ".join(f"{name}: {spread(data.final(name, measure), style)}" for name in conditions)


def _mean(data: Data, condition: str, measure: str = "score") -> float:
    return float(data.final(condition, measure).mean())


def figure_3(data: Data) -> list[Check]:
    ratio = _mean(data, "SOCE") / max(_mean(data, "direct"), 1e-9)
    p = rank_test(data.final("SOCE", "score"), data.final("direct", "score")).p
    return [
        Check(
            "SOCE's mean score is at least 90% of direct's",
            f"{ratio:.0%} ({_each(data, ('SOCE', 'direct'), 'score')}; {p_value(p)})",
            ratio >= SIMILAR,
            essential=True,
        ),
        Check(
            "it is good: at least 0.3",
            f"{_mean(data, 'SOCE'):.3f}",
            _mean(data, "SOCE") >= GOOD,
        ),
    ]


def figure_4(data: Data) -> list[Check]:
    first, last = data.values("SOCE", "length")[:, [0, -1]].T
    best = last[data.final("SOCE", "score").argmax()]
    return [
        Check(
            "the mean length falls by at least a quarter",
            f"from {first.mean():.0%} to {spread(last, '.0%')}",
            last.mean() <= 0.75 * first.mean(),
            essential=True,
        ),
        Check("the best run ends at 27% or less", f"{best:.0%}", best <= 0.27),
    ]


def figure_5(data: Data) -> list[Check]:
    levels = data.values("SOCE", "level")
    vanished = levels < 1
    high = (levels >= FULL_LEVEL / 2).sum() / max((~vanished).sum(), 1)
    motors, internal = levels[:, :MOTORS].mean(axis=1), levels[:, MOTORS:].mean(axis=1)
    return [
        Check("most neurons have a level under 1", f"{vanished.mean():.0%}", vanished.mean() > 0.5),
        Check("most others have at least half the full level", f"{high:.0%}", high > 0.5),
        Check(
            "motors have at least twice the level of internal neurons",
            f"{spread(motors, '.1f')} against {spread(internal, '.1f')}",
            motors.mean() >= 2 * internal.mean(),
        ),
    ]


def figure_6(data: Data) -> list[Check]:
    full, low = data.final("level 15", "score"), ("level 3", "level 6")
    tests = [rank_test(data.final(name, "score"), full) for name in low]
    scores = data.pooled(low, "score")
    mean_drop, best_drop = full.mean() - scores.mean(), full.max() - scores.max()
    return [
        Check(
            "levels 3 and 6, which are under 60%, each score less than 15 (rank test, p < 0.05)",
            f"{_each(data, (*low, 'level 15'), 'score')}; "
            + " and ".join(p_value(test.p) for test in tests),
            all(test.chance < 0.5 and test.p < 0.05 for test in tests),
            essential=True,
        ),
        Check(
            "at those levels the best run loses less than the mean",
            f"{best_drop:.3f} against {mean_drop:.3f}",
            best_drop < mean_drop,
        ),
        Check(
            "SOCE scores more than level 3, which is 20%",
            _each(data, ["SOCE"], "score"),
            _mean(data, "SOCE") > _mean(data, "level 3"),
        ),
    ]


def figure_7(data: Data) -> list[Check]:
    return [
        Check(
            "both end with at most 5.5 viable neurons",
            _each(data, data.conditions, "neurons", ".1f"),
            all(_mean(data, name, "neurons") <= FEW_NEURONS for name in data.conditions),
            essential=True,
        ),
        Check(
            "both score at least 0.3",
            _each(data, data.conditions, "score"),
            all(_mean(data, name) >= GOOD for name in data.conditions),
        ),
    ]


def figure_8(data: Data) -> list[Check]:
    soce, switch = (data.final(f"{name}, 20 neurons", "neurons") for name in ("SOCE", "switch"))
    return [
        Check(
            "SOCE ends with at most two thirds of the switch's neurons",
            f"{spread(soce, '.1f')} against {spread(switch, '.1f')}",
            soce.mean() <= switch.mean() * 2 / 3,
            essential=True,
        ),
        Check("the switch stays above 10", f"{switch.mean():.1f}", switch.mean() > 10),
    ]


def figure_9(data: Data) -> list[Check]:
    factors = data.values("SOCE", "distortion")
    means = factors.mean(axis=0)
    return [
        Check("the mean factor is always above 1", f"least {means.min():.2f}", means.min() > 1),
        Check(
            "it ends higher than it began",
            f"from {spread(factors[:, 0], '.2f')} to {spread(factors[:, -1], '.2f')}",
            means[-1] > means[0],
        ),
        Check("it is always under 3", f"most {means.max():.2f}", means.max() < 3),
    ]


def figure_10(data: Data) -> list[Check]:
    pairs = [(f"SOCE, {variant}", f"direct, {variant}") for variant in VARIANTS]
    soce = [name for name, _ in pairs]
    return [
        Check(
            "on both tasks genomes end at a third of full length or less",
            _each(data, soce, "length", ".0%"),
            all(_mean(data, name, "length") <= 1 / 3 for name in soce),
            essential=True,
        ),
        *(
            Check(
                f"on {variant}, SOCE's mean score is at least 90% of direct's",
                _each(data, pair, "score"),
                _mean(data, pair[0]) >= SIMILAR * _mean(data, pair[1]),
            )
            for variant, pair in zip(VARIANTS, pairs, strict=True)
        ),
    ]


def figure_11(data: Data) -> list[Check]:
    base = _mean(data, "SOCE, one zone", "neurons")
    more = {variant: _mean(data, f"SOCE, {variant}", "neurons") - base for variant in VARIANTS}
    return [
        Check(
            "every task ends with at most 6.5 viable neurons",
            _each(data, data.conditions, "neurons", ".1f"),
            all(_mean(data, name, "neurons") <= FEW_NEURONS + 1 for name in data.conditions),
            essential=True,
        ),
        *(
            Check(f"{variant} takes 0.5 to 1.5 more", f"{extra:+.1f}", 0.5 <= extra <= 1.5)
            for variant, extra in more.items()
        ),
    ]


def figure_12(data: Data) -> list[Check]:
    rewarded = [name for name in data.conditions if name != "direct"]
    least, most, plain = rewarded[0], rewarded[-1], _mean(data, "direct")
    both = (data.pooled(rewarded, "active") <= 0.5) & (
        data.pooled(rewarded, "score") >= 0.8 * plain
    )

    def outcome(name: str) -> str:
        active, score = data.final(name, "active"), data.final(name, "score")
        return f"{spread(active, '.0%')} active, score {spread(score)}"

    return [
        Check(
            "no run has both at most half its synapses active and 80% of plain direct's score",
            f"{both.sum()} of {len(both)} runs have; plain direct scores {plain:.3f}",
            not both.any(),
            essential=True,
        ),
        Check(
            "the least reward leaves most synapses active",
            outcome(least),
            _mean(data, least, "active") > 0.5,
        ),
        Check(
            "the greatest reward at least halves the score",
            spread(data.final(most, "score")),
            _mean(data, most) <= plain / 2,
        ),
        Check(
            "yet it leaves over a quarter of the synapses active",
            spread(data.final(most, "active"), ".0%"),
            _mean(data, most, "active") > 0.25,
        ),
    ]


def figure_13(data: Data) -> list[Check]:
    values = data.values("SOCE", "correlation")
    third = max(values.shape[1] // 3, 1)
    early, late = values[:, :third].mean(axis=1), values[:, -third:].mean(axis=1)
    return [
        Check(
            "the mean correlation is at least 0.5",
            spread(values.mean(axis=1), ".2f"),
            values.mean() >= 0.5,
            essential=True,
        ),
        Check(
            "it is higher in the last third of the run than in the first",
            f"from {spread(early, '.2f')} to {spread(late, '.2f')}",
            late.mean() > early.mean(),
        ),
    ]


def full_start(data: Data) -> list[Check]:
    name = "SOCE from full levels"
    return [
        Check(
            "genomes end at half of full length or less",
            spread(data.final(name, "length"), ".0%"),
            _mean(data, name, "length") <= 0.5,
            essential=True,
        ),
        Check(
            "the mean score is at least 90% of that from random levels",
            _each(data, (name, "SOCE"), "score"),
            _mean(data, name) >= SIMILAR * _mean(data, "SOCE"),
        ),
    ]


def typical_agent(data: Data) -> list[Check]:
    motors, internal = (data.final("SOCE, one zone", part) for part in ("motors", "internal"))
    rules = {
        "exactly three viable motors": motors == 3,
        "at most one internal neuron": internal <= 1,
    }
    return [
        Check(f"most champions have {rule}", f"{holds.sum()} of {len(holds)}", np.mean(holds) > 0.5)
        for rule, holds in rules.items()
    ]
