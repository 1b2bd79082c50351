"""V3N's perceptron: compiled steps that gather their own rows, and dropout's variance.

The backward pass is written out because dropout at the published rates silences only a few units
of a batch. Zeroing just those is far cheaper than a mask, and ReLU's gradient then skips them.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from v3n.emulators.tensorflow import tf
from v3n.support.arrays import Array, chunks
from v3n.support.threads import in_threads

Tensor = Any


class Tables(NamedTuple):
    """All that rows are gathered from. A query is one point with one of its neighbourhoods."""

    query_features: Tensor  # (queries, v + 2mv)
    query_runs: Tensor  # (queries, m)
    cell_features: Tensor  # (cells, d + mCd)
    nearby_cells: Tensor  # (cells, 1 + C)
    outputs: Tensor  # (runs × cells,), standardised
    floor: Tensor  # (cells,): where the output's ReLU sits in those units, or -inf


def gather_rows(tables: Tables, queries: Tensor, cells: Tensor) -> Tensor:
    """The rows of the design matrix for these (query, cell) pairs."""
    runs, nearby = tf.gather(tables.query_runs, queries), tf.gather(tables.nearby_cells, cells)
    flat = runs[:, :, None] * tf.shape(tables.floor)[0] + nearby[:, None, :]
    flat = tf.reshape(flat, [cells.shape[0] or tf.size(cells), runs.shape[1] * nearby.shape[1]])
    parts = [
        tf.gather(tables.query_features, queries),
        tf.gather(tables.cell_features, cells),
        tf.gather(tables.outputs, flat),
    ]
    return tf.concat(parts, axis=1)


def initial_weights(inputs: int, hidden: Sequence[int], rng: np.random.Generator) -> list[Array]:
    """Each layer's kernel and bias, as Keras's Dense layers start."""
    weights = []
    for shape in pairwise([inputs, *hidden, 1]):
        kernel = tf.keras.initializers.GlorotUniform(int(rng.integers(2**31)))(shape)
        weights += [kernel.numpy(), np.zeros(shape[1], np.float32)]
    return weights


def forward(
    weights: Sequence[Tensor], rows: Tensor, rate: float = 0.0, seed: Tensor = None
) -> tuple[list[Tensor], Tensor]:
    """Each layer's input after dropout (the dissertation's eq. 3.5), and the linear output."""
    inputs, h = [], rows
    for layer in range(len(weights) // 2):
        if rate:
            h = _dropped(h, rate, tf.add(seed * [1, 64], [0, 2 * layer]))
        inputs.append(h)
        h = tf.nn.bias_add(tf.matmul(h, weights[2 * layer]), weights[2 * layer + 1])
        h = tf.nn.relu(h) if 2 * layer + 2 < len(weights) else h[:, 0]
    return inputs, h


def _dropped(h: Tensor, rate: float, seed: Tensor) -> Tensor:
    """A Poisson number of uniform hits zeroes each unit independently with probability `rate`."""
    size = h.shape.num_elements()
    hits = tf.random.stateless_poisson([1], seed, -size * np.log1p(-rate))
    units = tf.random.stateless_uniform(
        [hits[0], 1], tf.add(seed, [0, 1]), 0, size, tf.int32, alg="philox"
    )
    return tf.reshape(
        tf.tensor_scatter_nd_update(tf.reshape(h, [-1]), units, tf.zeros(hits)), h.shape
    )


def gradients(weights: Sequence[Tensor], inputs: list[Tensor], slope: Tensor) -> list[Tensor]:
    """The loss's gradient in each weight, given its slope in the linear output."""
    result: list[Tensor] = []
    slope = slope[:, None]
    for layer in reversed(range(len(inputs))):
        kernel_gradient = tf.matmul(inputs[layer], slope, transpose_a=True)
        result = [kernel_gradient, tf.raw_ops.BiasAddGrad(out_backprop=slope), *result]
        if layer:
            slope = tf.matmul(slope, weights[2 * layer], transpose_b=True)
            slope = tf.raw_ops.ReluGrad(gradients=slope, features=inputs[layer])
    return result


def sensitivity(weights: Sequence[Tensor], inputs: list[Tensor]) -> Tensor:
    """Σ (h ∂f/∂h)² over all units. Times p/(1 - p), it is dropout's variance to first order."""
    total, slope = 0.0, tf.transpose(weights[-2])
    for layer in reversed(range(len(inputs))):
        total += tf.reduce_sum(tf.square(slope * inputs[layer]), axis=1)
        if layer:
            slope = tf.broadcast_to(slope, tf.shape(inputs[layer]))
            slope = tf.raw_ops.ReluGrad(gradients=slope, features=inputs[layer])
            slope = tf.matmul(slope, weights[2 * layer - 2], transpose_b=True)
    return total


def _of_any_length(tensors: tuple[Any, ...]) -> tuple[Any, ...]:
    """Specs that leave the first axis open, so that networks of one shape share one trace."""
    return tf.nest.map_structure(lambda t: tf.TensorSpec([None, *t.shape[1:]], t.dtype), tensors)


@tf.function
def _evaluate(
    weights: Sequence[Tensor], tables: Tables, queries: Tensor, cells: Tensor, spread: bool
) -> Tensor:
    inputs, linear = forward(weights, gather_rows(tables, queries, cells))
    floor = tf.gather(tables.floor, cells)
    mean = tf.maximum(linear, floor)
    if not spread:
        return mean[None]
    return tf.stack([mean, tf.where(linear > floor, sensitivity(weights, inputs), 0.0)])


def evaluate(
    weights: Sequence[Tensor], tables: Tables, queries: Array, cells: Array, *, spread: bool
) -> Array:
    """The mean of each row and, with `spread`, its `sensitivity`: (1 or 2, rows)."""
    queries, cells = queries.astype(np.int32), cells.astype(np.int32)
    weights = [tf.constant(array) for array in weights]
    specs = _of_any_length((tables, queries, cells))
    compiled = _evaluate.get_concrete_function(weights, *specs, spread)

    def run(rows: slice) -> Array:
        indices = tf.constant(queries[rows]), tf.constant(cells[rows])
        return compiled(weights, tables, *indices, spread).numpy()

    return np.concatenate(in_threads(run, list(chunks(len(cells), 1, 4096))), axis=1)


class Trainer:
    """Adam on the mean squared error plus the L2 penalty of the dissertation's eq. 3.11."""

    def __init__(self, weights: list[Array], rate: float, seed: int) -> None:
        self.weights = [tf.Variable(array) for array in weights]
        self.moments = [[tf.Variable(np.zeros_like(array)) for _ in "mv"] for array in weights]
        self.rate, self.seed, self.steps = rate, seed % 2**31, 0

    def mean_weights(self) -> list[Array]:
        """The weights of the mean network, in which each unit is kept with its probability."""
        return [w.numpy() * np.float32(1 - self.rate * (len(w.shape) == 2)) for w in self.weights]

    def run(self, tables: Tables, batches: Array, targets: Array, penalty: float) -> None:
        """Take a step for each batch. `batches` is (steps, 2, rows) of queries and cells."""
        state = self.weights, self.moments, self.rate
        data = tables, tf.constant(batches), tf.constant(targets)
        scalars = tf.constant([self.seed, self.steps]), tf.constant(penalty, tf.float32)
        _steps.get_concrete_function(*state, *_of_any_length(data), *scalars)(
            *state, *data, *scalars
        )
        self.steps += len(batches)


@tf.function
def _steps(
    variables: list[Tensor],
    moments: list[list[Tensor]],
    rate: float,
    tables: Tables,
    batches: Tensor,
    targets: Tensor,
    counters: Tensor,
    penalty: Tensor,
) -> None:
    size = batches.shape[2]
    # On a CPU, parts of the batch pass through the network side by side.
    shards = 1 if tf.config.get_visible_devices("GPU") else int(np.clip(size // 1024, 2, 8))
    for i in tf.range(tf.shape(batches)[0]):
        seed, pieces = counters + tf.stack([0, i + 1]), []
        weights = [variable.read_value() for variable in variables]
        for shard, part in enumerate(chunks(size, 1, -(-size // shards))):
            queries, cells = tf.unstack(batches[i][:, part])
            rows = gather_rows(tables, queries, cells)
            inputs, linear = forward(weights, rows, rate, tf.add(seed * [4096, 1], [shard, 0]))
            live = linear > tf.gather(tables.floor, cells)
            slope = tf.where(live, 2 / size * (linear - targets[i][part]), 0.0)
            pieces.append(gradients(weights, inputs, slope))
        decay1, decay2 = tf.unstack(tf.pow([0.9, 0.999], tf.cast(seed[1], tf.float32)))
        for index, gradient in enumerate(map(tf.add_n, zip(*pieces, strict=True))):
            if index < len(weights) - 2:  # Eq. 3.11 sums over the hidden layers.
                gradient += 2 * penalty * (1 - rate * (index % 2 == 0)) * weights[index]
            tf.raw_ops.ResourceApplyAdam(
                var=variables[index].handle,
                m=moments[index][0].handle,
                v=moments[index][1].handle,
                beta1_power=decay1,
                beta2_power=decay2,
                lr=1e-3,
                beta1=0.9,
                beta2=0.999,
                epsilon=1e-7,
                grad=gradient,
            )
