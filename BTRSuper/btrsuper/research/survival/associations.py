"""One feature's association with survival."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.exceptions import ConvergenceError
from lifelines.statistics import multivariate_logrank_test, proportional_hazard_test
from scipy import stats

from btrsuper.research.survival.variables import LEAST_GROUP, as_groups, is_continuous

UNBOUNDED = 50  # a standard error of a log hazard ratio beyond which the likelihood has no maximum


@dataclass(frozen=True)
class Group:
    name: str
    patients: int
    events: int
    median: float | None  # survival; None if the curve never falls to a half
    curve: KaplanMeierFitter = field(repr=False, compare=False)


@dataclass(frozen=True)
class HazardRatio:
    """With its 95% interval and Wald p."""

    term: str
    ratio: float
    low: float
    high: float
    p: float


@dataclass
class Association:
    """`cox_p` tests all of the feature's terms at once, by likelihood ratio. A `q` is its p after correction."""

    feature: str
    patients: int = 0
    events: int = 0
    groups: list[Group] = field(default_factory=list)
    ratios: list[HazardRatio] = field(default_factory=list)
    logrank_p: float | None = None
    logrank_q: float | None = None
    cox_p: float | None = None
    cox_q: float | None = None
    proportional_hazards_p: float | None = None
    notes: list[str] = field(default_factory=list)


def associate(name: str, values: pd.Series, follow_up: pd.DataFrame) -> Association:
    """`follow_up` has `time` and `event`, perhaps a `stratum`, and the terms to adjust the Cox model for."""
    groups = as_groups(values)
    used = groups.notna()
    found = Association(name, int(used.sum()), int(follow_up.event[used].sum()))
    if groups.nunique() < 2 or found.patients < 2 * LEAST_GROUP or not found.events:
        why = "no values" if values.isna().all() else f"it needs events, and two groups of {LEAST_GROUP} patients"
        return Association(name, notes=[f"not tested: {why}"])
    if small := int((values.notna() & ~used).sum()):
        found.notes.append(f"{small} left out in groups of under {LEAST_GROUP}")
    follow_up, groups, values = follow_up[used], groups[used], values[used]
    found.groups = [_group(label, follow_up[groups == label]) for label in groups.cat.categories]
    found.logrank_p = float(multivariate_logrank_test(follow_up.time, groups.cat.codes, follow_up.event).p_value)
    if not np.isfinite(found.logrank_p):
        found.logrank_p = None
    _fit_cox(found, terms_of(values if is_continuous(values) else groups), follow_up)
    return found


def terms_of(values: pd.Series) -> pd.DataFrame:
    """A number in standard deviations, or one indicator for each group but the reference."""
    if values.dtype == float:
        spread = np.format_float_positional(values.std(), 3, fractional=False, trim="-")
        return pd.DataFrame({f"per SD ({spread})": (values - values.mean()) / values.std()})
    reference, *others = values.cat.categories
    indicators = {f"{label} vs {reference}": (values == label).astype(float) for label in others}
    return pd.DataFrame(indicators, index=values.index).where(values.notna(), axis=0)


def _group(name: str, follow_up: pd.DataFrame) -> Group:
    curve = KaplanMeierFitter().fit(follow_up.time, follow_up.event)
    median = float(curve.median_survival_time_)
    return Group(name, len(follow_up), int(follow_up.event.sum()), median if np.isfinite(median) else None, curve)


def _fit_cox(found: Association, terms: pd.DataFrame, follow_up: pd.DataFrame) -> None:
    own = [f"term{index}" for index in range(terms.shape[1])]
    table = follow_up.join(terms.set_axis(own, axis=1)).dropna()
    table = table.drop(columns=[name for name in table if name.startswith("adjust") and table[name].nunique() < 2])
    if len(table) < found.patients:
        found.notes.append(f"the Cox model has the {len(table)} patients with every covariate")
    strata, adjusted = ["stratum"] if "stratum" in table else None, table.columns.str.startswith("adjust").any()
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # what they warn of is noted below
            model = CoxPHFitter().fit(table, "time", "event", strata=strata)
            gain = model.log_likelihood_ratio_test().test_statistic
            if adjusted:
                without = CoxPHFitter().fit(table.drop(columns=own), "time", "event", strata=strata)
                gain = 2 * (model.log_likelihood_ - without.log_likelihood_)
            drift = proportional_hazard_test(model, table, "rank").summary.p
            summary = model.summary
    except (ConvergenceError, np.linalg.LinAlgError, ZeroDivisionError, ValueError):
        found.notes.append("the Cox model did not converge")
        return
    found.cox_p = float(stats.chi2.sf(gain, len(own)))
    bounded = [name for name in own if summary.loc[name, "se(coef)"] < UNBOUNDED]
    for name, term in zip(own, terms.columns, strict=True):
        if name in bounded:
            columns = ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]
            found.ratios.append(HazardRatio(term, *map(float, summary.loc[name, columns])))
        else:
            found.notes.append(f"{term} has no finite hazard ratio")
    if bounded:
        found.proportional_hazards_p = min(1.0, float(drift[bounded].min()) * len(bounded))
