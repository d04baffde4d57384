"""Every chosen feature against survival, with correction for the number of tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from btrsuper.errors import InputError
from btrsuper.research.survival.associations import Association, associate, terms_of
from btrsuper.research.survival.patients import Patients
from btrsuper.research.survival.variables import as_groups, every_feature, is_continuous, select, values_of

ALPHA = 0.05
CORRECTIONS = {"fdr": "Benjamini-Hochberg", "holm": "Holm"}


@dataclass(frozen=True)
class Survival:
    """`associations` are in the order of the table's columns; `left_out` counts rows by reason."""

    patients: int
    events: int
    left_out: dict[str, int]
    time_column: str
    associations: list[Association]
    correction: str
    adjusted_for: list[str]
    stratified_by: str | None

    @property
    def tested(self) -> list[Association]:
        return [one for one in self.associations if one.groups]

    def significant(self, test: str) -> list[str]:
        """The features whose `logrank_p`, `logrank_q`, `cox_p` or `cox_q` is below 0.05."""
        return [one.feature for one in self.tested if (p := getattr(one, test)) is not None and p < ALPHA]

    def __str__(self) -> str:
        left_out = ", ".join(f"{count} with {reason}" for reason, count in self.left_out.items()) or "none"
        lines = [f"{self.patients} patients, {self.events} events. Rows left out: {left_out}."]
        lines += [
            f"{title}: {len(self.significant(f'{test}_p'))} of {len(self.tested)} features have p < {ALPHA}, and "
            f"{len(self.significant(f'{test}_q'))} after {self.correction} correction."
            for test, title in (("logrank", "Log-rank"), ("cox", "Cox"))
        ]
        if untested := [one.feature for one in self.associations if not one.groups]:
            lines.append(f"Not tested, for lack of values or of groups: {', '.join(untested)}.")
        return "\n".join(lines)


def analyse(
    patients: Patients,
    features: Sequence[str],
    absolute: Sequence[str],
    adjust: Sequence[str],
    strata: str | None,
    correction: str,
) -> Survival:
    if correction not in CORRECTIONS:
        raise InputError(f"{correction!r} is not a correction; choose {' or '.join(CORRECTIONS)}.")
    unsigned, covariates = select(patients, absolute, "--absolute"), select(patients, adjust, "--adjust")
    stratum = select(patients, [strata], "--strata")[0] if strata else None
    follow_up = pd.DataFrame({"time": patients.times, "event": patients.events})
    for name in covariates:
        values = values_of(patients, name, name in unsigned)
        if (groups := as_groups(values)).nunique() < 2:
            raise InputError(f"{patients.sheets[-1].path}: {name} does not vary enough; drop it from --adjust.")
        for _, term in terms_of(values if is_continuous(values) else groups).items():
            follow_up[f"adjust{follow_up.shape[1]}"] = term
    if stratum:
        follow_up["stratum"] = values_of(patients, stratum)

    names = select(patients, features, "--features") if features else every_feature(patients)
    names = [name for name in names if name not in (*covariates, stratum)]
    found = [associate(name, values_of(patients, name, name in unsigned), follow_up) for name in names]
    if not any(one.groups for one in found):
        raise InputError(f"{patients.sheets[0].path} has no feature with enough patients to test; give more of them.")
    for test in ("logrank", "cox"):
        family = [one for one in found if getattr(one, f"{test}_p") is not None]
        for one, q in zip(family, corrected([getattr(one, f"{test}_p") for one in family], correction), strict=True):
            setattr(one, f"{test}_q", q)
    return Survival(
        len(patients.times),
        sum(patients.events),
        patients.left_out,
        patients.time_column,
        found,
        CORRECTIONS[correction],
        covariates,
        stratum,
    )


def corrected(p_values: Sequence[float], correction: str) -> list[float]:
    if correction == "fdr":
        return stats.false_discovery_control(p_values).tolist() if p_values else []
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return stepped.clip(max=1)[np.argsort(order)].tolist()
