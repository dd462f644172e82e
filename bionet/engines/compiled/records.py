"""The records that Python, kernels and generated loops share. Addresses are plain integers."""

import numpy as np

VECTOR_BYTES = 64
"""Of a vector across units. It is the same on every processor, so that sums are too."""
TILE_VECTORS = 4
"""The most vectors of receivers whose sums stay in registers while the senders go by."""
MOST_LANES = 64
AHEAD = 10
"""When learning skips rows of weights, it asks for each this many rows before its use."""


def _integers(names: str) -> list[tuple[str, str]]:
    return [(name, "i8") for name in names.split()]


ROW = "function next otherwise"
"""A row of the table starts with these, and goes on with its function's arguments."""

SEND = np.dtype(_integers(f"{ROW} source target weights matrix adds lists rows senders staged"))
"""The row of a Send through tiles. The last three are its scratch space."""

MATRIX = np.dtype(
    _integers(
        "blocks rows columns padded is_shared is_whole is_contiguous is_small sender_count "
        "receiver_count in_order senders receivers runs first_runs"
    )
)
"""See `storage.Tiles`. The last five are addresses."""

LISTED = ("receiver", "first_sender", "first_weight", "count", "is_first")
"""See `storage.Lists`."""

TILE_JOB = np.dtype(
    _integers("operands start tile columns count rows senders members staged trials stride")
)
"""One tile's work for a generated learning loop. See `kernels.learning.learn`."""

SCORING = np.dtype([("kind", "i8"), ("midpoint", "f8"), ("criterion", "f8"), ("variance", "f8")])

STREAMS = ("order", "noise", "dropout", "dynamics")
PROGRESS = ("epoch", "status", "unsettled", "updates", "job", *(f"{x}_key" for x in STREAMS))
"""The counts that set one lane's network apart."""

CONTROL = np.dtype(
    [
        *((name, "u8" if name.endswith("key") else "i8", MOST_LANES) for name in PROGRESS),
        # Settings
        *_integers("batch takes_mean shuffles test_every follows_error unbroken"),
        # The patterns: how many there are, their order, and their sequences
        *_integers("count test_count order sequences sequence_order bounds"),
        *_integers("train_starts test_starts"),
        # What was asked for
        *_integers("trials_left until last_epoch epochs_left tests goal by_hand interrupted"),
        ("goal_low", "f8"),
        ("goal_high", "f8"),
        # Where the work stands. `first` is the place of the first of the `trials` that are held.
        *_integers("position prepared batch_size first trials last testing tested stopped"),
        *_integers("trained phases_run"),
        # The log of epochs, the record buffer, and an ensemble's queue
        *_integers("log logged recording wanted buffer buffered_patterns buffered capacity"),
        *_integers("queue_values queue_progress queued next_job busy_lanes"),
    ]
)
