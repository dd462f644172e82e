"""What the JAX programs share: one compiled call for the whole run, on donated weights."""

import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from benchmarks.problem import Arrays, Problem, Program

Array = jax.Array
Tree = dict[str, Any]

# XLA then compiles a loop into one kernel, instead of dispatching each of its operations. That
# makes ensembles 2.5 times as fast, and makes a loop over the active senders worth while.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
)


def ink_of(patterns: NDArray[Any]) -> Arrays:
    """The `rows` and values (`ink`) of each pattern's non-zero units, and how many are `inked`."""
    inked = np.count_nonzero(patterns, axis=1)
    rows = np.argsort(patterns == 0, axis=1, kind="stable")[:, : inked.max()]
    return {"rows": rows, "ink": np.take_along_axis(patterns, rows, axis=1), "inked": inked}


def add_row(array: Array, row: Array, values: Array) -> Array:
    """In place, and faster than `.at[row].add`."""
    return jax.lax.dynamic_update_index_in_dim(array, array[row] + values, row, 0)


class JaxProgram(Program):
    """`advance` does one of a run's `count` pieces of work, and returns its settling steps."""

    data: Any = ()

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        jax.config.update("jax_enable_x64", problem.inputs.dtype == np.float64)
        self.loop = jax.jit(self._loop, donate_argnums=0)

    def pack(self, weights: Arrays) -> Any:
        return weights

    def unpack(self, state: Any) -> Tree:
        return dict(state)

    def advance(self, state: Any, data: Any, index: Array) -> tuple[Any, Any]:
        raise NotImplementedError

    def _loop(self, state: Any, data: Any, count: Array) -> Any:
        def body(index: Array, carried: Any) -> Any:
            state, steps = self.advance(carried[0], data, index)
            return state, carried[1] + steps

        return jax.lax.fori_loop(0, count, body, (state, 0))

    def reset(self) -> None:
        self.data = jax.device_put(self.data)
        self.state = jax.block_until_ready(jax.tree.map(jnp.array, self.pack(self.problem.weights)))

    def run(self, count: int) -> None:
        self.state, steps = jax.block_until_ready(self.loop(self.state, self.data, count))
        self.steps = int(steps)

    def result(self) -> Arrays:
        return {name: np.array(value) for name, value in self.unpack(self.state).items()}
