"""The power law x^-alpha on [xmin, xmax], on the integers or the reals: its mass and its best alpha.

Sums over integers are Hurwitz zeta functions, here by Euler-Maclaurin summation, which also serves a finite
xmax with any alpha. Powers are taken of x / anchor, the anchor being the heavier end, so that none overflows.
"""

import math
from typing import NamedTuple

from fastclust.runtime.compiler import helper, kernel, subroutine

BERNOULLI = (1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160, -691 / 1307674368000)  # B(2j) / (2j)!
NEGLIGIBLE = 42.0  # exp(-42) is lost in rounding
MAX_TERMS = 128  # that are summed one by one before the Euler-Maclaurin formula takes over
MAX_STEPS = 200  # of the secant method
TOLERANCE = 1e-13


class Law(NamedTuple):
    alpha: float
    xmin: float
    xmax: float
    discrete: bool


@helper
def anchor_of(law: Law) -> float:
    """The end of the range that has more mass."""
    return law.xmin if law.alpha >= 1 else law.xmax


@subroutine
def integral(rate: float, low: float, high: float) -> tuple[float, float]:
    """The integrals of exp(-rate u) and of u exp(-rate u) from `low` to `high`."""
    if high == math.inf:
        mass = math.exp(-rate * low) / rate
        return mass, mass * (low + 1 / rate)
    width = high - low
    decay = rate * width
    mass = math.exp(-rate * (low if rate >= 0 else high)) * width
    if decay != 0:
        mass *= -math.expm1(-abs(decay)) / abs(decay)
    if abs(decay) < 0.02:  # the closed form suffers from cancellation, so use its Taylor series
        center = 0.5 - decay / 12 + decay**3 / 720 - decay**5 / 30240
    else:
        center = 1 / decay - 1 / math.expm1(decay)
    return mass, mass * (low + width * center)


@subroutine
def end_correction(alpha: float, x: float, log_x: float, half: float) -> tuple[float, float]:
    """Euler-Maclaurin's terms at one end, for the mass and the moment.

    `log_x` is ln(x / anchor), and `half` is 1/2 at the lower end or -1/2 at the upper. The moment needs the
    derivatives with respect to alpha, which are `slope` and `term_slope`.
    """
    series, slope = half, 0.0
    inverse = 1 / x
    term, term_slope = alpha * inverse, inverse
    rising = alpha + 1  # the next factor of the rising factorial
    for coefficient in BERNOULLI:
        series += coefficient * term
        slope += coefficient * term_slope
        factor = rising * (rising + 1) * inverse**2
        term_slope = term_slope * factor + term * (2 * rising + 1) * inverse**2
        term *= factor
        rising += 2
    power = math.exp(-alpha * log_x)
    return power * series, power * (series * log_x - slope)


@subroutine
def mass_from(law: Law, x: float) -> tuple[float, float]:
    """The unnormalised mass on [x, xmax], and its first moment in ln(x / anchor)."""
    alpha, anchor = law.alpha, anchor_of(law)
    if not law.discrete:
        return integral(alpha - 1, math.log(x) - math.log(anchor), math.log(law.xmax) - math.log(anchor))
    if alpha < 0:  # the terms grow with x, so skip the first ones, which are negligible
        x = max(x, law.xmax * math.exp(NEGLIGIBLE / alpha) // 1 - 1)
    mass = moment = 0.0
    for _ in range(MAX_TERMS):  # term by term, until the series is accurate
        if x >= 12 + 2 * abs(alpha) or x > law.xmax:
            break
        log_x = math.log(x / anchor)
        if alpha * log_x > NEGLIGIBLE and mass > 0:
            return mass, moment
        power = math.exp(-alpha * log_x)
        mass += power
        moment += power * log_x
        x = x + 1
    if x > law.xmax:
        return mass, moment
    low, high = math.log(x / anchor), math.log(law.xmax / anchor)
    body_mass, body_moment = integral(alpha - 1, low, high)
    low_mass, low_moment = end_correction(alpha, x, low, 0.5)
    high_mass, high_moment = end_correction(alpha, law.xmax, high, -0.5) if high < math.inf else (0.0, 0.0)
    return (
        mass + anchor * body_mass + low_mass - high_mass,
        moment + anchor * body_moment + low_moment - high_moment,
    )


@kernel
def share_from(law: Law, x: float) -> float:
    """The probability of `x` or more."""
    return mass_from(law, x)[0] / mass_from(law, law.xmin)[0]


@subroutine
def maximum_likelihood_law(mean_log: float, xmin: float, xmax: float, discrete: bool) -> Law:
    """The law under which ln(x / xmin) has this mean, which is the one of greatest likelihood.

    The mean falls as alpha grows, so secant steps are kept inside a bracket.
    """
    alpha = 1 + 1 / (mean_log - (math.log1p(-0.5 / xmin) if discrete else 0))
    low = 1.0 if xmax == math.inf else -math.inf
    high = math.inf
    last_alpha = last_error = math.nan
    for _ in range(MAX_STEPS):
        law = Law(alpha, xmin, xmax, discrete)
        mass, moment = mass_from(law, xmin)
        error = math.log(mean_log / (moment / mass + (math.log(anchor_of(law)) - math.log(xmin))))
        if error < 0:
            low = alpha
        else:
            high = alpha
        if abs(error) < TOLERANCE or high - low < TOLERANCE * abs(alpha):
            break
        slope = (error - last_error) / (alpha - last_alpha)
        last_alpha, last_error = alpha, error
        alpha -= error / (slope if slope > 0 else mean_log)
        if not low < alpha < high:  # bisect instead, but limit the step, since the bracket may be infinite
            max_step = 1 + abs(last_alpha)
            alpha = min(max((low + high) / 2, last_alpha - max_step), last_alpha + max_step)
    return Law(alpha, xmin, xmax, discrete)
