"""Generated loops and kernels, called directly, against NumPy and SciPy."""

import ctypes

import numpy as np
import pytest
from scipy.special import expit

from bionet.engines.compiled import kernels, loops
from bionet.model import formula

pytestmark = pytest.mark.quick


def call(function, arguments):
    words = [x.ctypes.data if isinstance(x, np.ndarray) else x for x in arguments]
    row = np.array([function, 0, 0, *words], np.int64)
    ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(function)(row.ctypes.data)


def compiled(text, x):
    operands = loops.Operand("x", "each"), loops.Operand("y", "each", is_read=False, is_stored=True)
    loop = loops.UnitLoop((("y", text),), operands, False, 8 * x.itemsize, 1)
    given, found = np.pad(x, (0, 16)), np.full(len(x) + 16, 7, x.dtype)
    call(loops.addresses(loop)["units"], [len(x), 1, 0, given, found])
    assert (found[len(x) :] == 7).all()
    return found[: len(x)]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exp_is_accurate_and_keeps_infinities_and_nan(dtype):
    x = np.r_[np.linspace(-80, 80, 1000), -1e4, 1e4, -np.inf, np.inf, np.nan].astype(dtype)
    found = compiled("exp(x)", x)
    assert found[:1000] == pytest.approx(
        np.exp(x[:1000].astype(float)), rel=3 * float(np.finfo(dtype).eps), abs=0
    )
    np.testing.assert_array_equal(found[1000:], [0, np.inf, 0, np.inf, np.nan])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_logistic_function_is_accurate_and_saturates(dtype):
    x = np.r_[np.linspace(-20, 20, 1000), 0, -1e30, 1e30, -np.inf, np.inf, np.nan].astype(dtype)
    found = compiled("1 / (1 + exp(-x))", x)
    assert found[:1000] == pytest.approx(
        expit(x[:1000].astype(float)), rel=5 * float(np.finfo(dtype).eps), abs=0
    )
    np.testing.assert_array_equal(found[1000:], [0.5, 0, 1, 0, 1, np.nan])


@pytest.mark.parametrize(
    "text",
    [
        "1 - 2 * x - x * x / 3 + (x * x - 0) - (0 - x)",
        "x**3 + abs(x) ** 0.7 + 2**x - x**-2",
        "where(x > 0.3, sqrt(abs(x)), log(abs(x))) + where(int(x), 1, 2)",
        "clip(3 * x, -1, 0.5) * cos(x) + tanh(+x) + int(3.3 * x) + int(x <= 1) * -x",
        "int(x / 3 >= 0.5) + int(x * 12 / 49)",
    ],
)
def test_a_formula_gives_what_numpy_does(text):
    x = np.r_[np.random.default_rng(0).normal(size=99), 1.5, 49 / 12 * 3, 49.0]
    assert compiled(text, x) == pytest.approx(formula.evaluate(text, {"x": x}), rel=1e-12)


def test_rank_agrees_with_sorting_whatever_the_ties_lesions_and_last_winners():
    rng, (function, names) = np.random.default_rng(0), kernels.find("ranking.rank", 32, 1)
    for trial in range(2000):
        size = int(rng.integers(2, 150))
        k = int(rng.integers(1, size))
        values = (rng.normal(size=170).round(rng.integers(0, 3)) * rng.integers(0, 2)).astype("f4")
        alive = (rng.random(170) < (rng.random() if trial % 2 else 1)).astype("f4")
        results, earlier = [], np.packbits(np.arange(640) % 64 < 16, bitorder="little").view("i8")
        earlier &= rng.integers(2**16, size=10)
        for last in (np.zeros(10, np.int64), earlier):
            found = {
                name: np.zeros(1, "f4") for name in ("kth", "following", "mean_top", "mean_rest")
            }
            given = {"winners": np.array([k], "f4"), "last_winners": last}
            given |= {
                "source": values,
                "size": size,
                "pools": 1,
                "alive": alive if trial % 2 else 0,
            }
            call(function, [(given | found)[name] for name in names])
            results.append(np.ravel([*found.values()]))
        order = np.sort(values[:size][alive[:size] > 0])[::-1]
        top, rest = (part if len(part) else np.zeros(1) for part in (order[:k], order[k:]))
        assert results[0] == pytest.approx([top[-1], rest[0], top.mean(), rest.mean()], abs=1e-4)
        assert (results[0] == results[1]).all()
