"""Failures whose cause is understood. They are run and counted, but leave the exit code 0.

An entry must match both the test's name and its message. docs/conformance.md explains each.
"""

import re
from collections.abc import Callable

from conformance.report import Outcome

# For each suite: (pattern of the test, pattern of the message, cause).
KNOWN: dict[str, list[tuple[str, str, str]]] = {
    "array-api": [
        (
            r"::test_dunder_dlpack$",
            r"CopyRefused.*copy=False",
            "asks a GPU array for a host export under copy=False",
        ),
        (
            r"::test_can_cast$",
            r"can_cast\(complex\d+, float64\)",
            "expects complex to cast to float64, because None == numpy.dtype('float64')",
        ),
    ],
    "scipy": [
        (r"::test_array_api_lazy\[", r"DID NOT RAISE", "takes any unlisted namespace to be lazy"),
    ],
    "sklearn": [
        (
            r"::test_array_api_compliance\[(brier_score_loss|(additive_)?chi2_kernel)-",
            r"array is read-only",
            "with dispatch off, needs np.asarray(x) to be writable, and on a GPU it is not",
        ),
    ],
    "extra": [
        (r"TestNUnique::test_delegates", r"fallback", "delegates only to libraries that it names"),
    ],
}


def matcher(suite: str) -> Callable[[Outcome], str | None]:
    """Return a function that gives the known cause of a failure, or None."""

    def cause(outcome: Outcome) -> str | None:
        for test, message, reason in KNOWN.get(suite, []):
            if re.search(test, outcome.test) and re.search(message, outcome.message):
                return reason
        return None

    return cause
