"""A logarithm that vectorises, and rounds alike on every machine. libm's does neither."""

import math


def log(x: float) -> float:
    """`math.log`, with -inf at 0. Compiled code uses `series_log` in its place."""
    return math.log(x) if x else -math.inf


_LN2 = math.log(2)
_HALF_ROOT = 0x3FE6A09E667F3BCD  # The bits of sqrt(1/2).
_TWO_TO_52 = 0x4330000000000000


def register() -> None:
    """Teach Numba `log`. Apart, so that listing the coefficients does not import Numba."""
    import numpy as np
    from numba.extending import overload

    def series_log(x):  # type: ignore[no-untyped-def]  # Numba wants both signatures alike.
        # x = m 2^e with m within a factor sqrt(2) of 1, and ln m = 2 atanh((m - 1) / (m + 1)).
        bits = np.float64(x).view(np.int64) + ((1023 << 52) - _HALF_ROOT)
        biased = np.int64(np.uint64(bits) >> np.uint64(52))
        e = np.int64(biased | _TWO_TO_52).view(np.float64) - (2.0**52 + 1023)
        m = np.int64((bits & (2**52 - 1)) + _HALF_ROOT).view(np.float64)
        s = (m - 1) / (m + 1)
        z = s * s
        z2 = z * z
        z4 = z2 * z2
        low = (1 / 3 + z * (1 / 5)) + z2 * (1 / 7 + z * (1 / 9))
        high = (1 / 11 + z * (1 / 13)) + z2 * (1 / 15 + z * (1 / 17)) + z4 * (1 / 19)
        value = e * _LN2 + 2 * (s + s * z * (low + z4 * high))
        return value if x > 0 else -math.inf

    options = {"forceinline": True, "error_model": "numpy"}
    overload(log, jit_options=options, strict=False)(lambda x: series_log)
