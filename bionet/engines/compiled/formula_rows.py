"""The rows of an Update and of a Learn, which call loops that are generated from their formulas."""

import re
from typing import Any

import numpy as np

from bionet.engines.compiled import loops
from bionet.engines.compiled.loops import Operand, SynapseLoop, UnitLoop
from bionet.engines.compiled.loops.synapses import WIRED
from bionet.engines.compiled.memory import Address, Layout
from bionet.engines.compiled.records import AHEAD, TILE_JOB, TILE_VECTORS, VECTOR_BYTES
from bionet.engines.compiled.storage import Lists, Tiles
from bionet.engines.compiled.table import STRIDE, Kernels, Row, Word
from bionet.plan import Layer
from bionet.program.operations import Learn, Statements, Update, keys_in, renamed
from bionet.program.structure import WITHIN_TRIAL


def update_row(layout: Layout, update: Update, going: str | None) -> Row:
    """Within a Loop, `going` is the mask of the lanes that are still in it."""
    variables, sends = layout.program.variables, {send.target: send for send in update.sends}
    target, operands = variables[first := update.statements[0][0]], dict[str, Operand]()
    for key in _keys(update.statements):
        variable = variables[key]
        is_shared = (variable.scope, variable.lasts) == ("single", "constant")
        per = "each" if variable.scope == target.scope and not is_shared else variable.scope
        operand = _operand(layout, update, key, len(operands), "sum" if key in sends else per)
        is_masked = layout.lanes > 1 and going is not None and variable.lasts != "temporary"
        operands[key] = operand._replace(
            is_read=operand.is_read or key in sends,
            is_masked=is_masked and operand.is_stored,
            samples=variable.shape[0] if per == "table" else 0,
        )
    used = {key: x for key, x in operands.items() if x.is_read or x.is_stored}
    statements, is_single = _in_operands(update.statements, operands), target.scope == "single"
    loop = UnitLoop(statements, (*used.values(),), is_single, layout.bits, layout.lanes)
    by_pool = any(x.per == "pool" for x in used.values())
    pools = target.of.pool_count if by_pool and isinstance(target.of, Layer) else 1
    words = [layout.size(first) // pools, pools, layout[going]]
    words += [layout[sends[key].source if key in sends else key] for key in used]
    for send in (sends[key] for key in used if key in sends):
        words += [layout[send.weights], layout.size(send.source)]
    return Row(loops.addresses(loop)["units"], words)


def learn_row(
    layout: Layout, learn: Learn, trials: Word | None = None, share: int = 0, shares: int = 1
) -> Row:
    """With the address of a number of `trials`, it runs through that many workspaces.

    Threads each take one share of the tiles.
    """
    storage, (loop, addresses) = layout.storage[learn.projection], _loop(layout, learn, trials)
    functions = loops.addresses(loop)
    # A formula that reads no unit runs once on shared weights, and not once for each window.
    by_unit = learn.activity or any(x.per in ("sender", "receiver") for x in loop.operands)
    trials = layout.fixed([1], np.int64) if trials is None else trials
    if isinstance(storage, Lists):
        count = (len(storage.segments) if by_unit else storage.kept_segments) * (share == 0)
        segments = np.pad(
            storage.segments, ((0, 1), (0, 0))
        )  # the first is read even if there is none
        lists = layout.fixed(segments), count, layout.fixed(storage.senders)
        return Row(functions["lists"], [*lists, trials, STRIDE, *addresses])
    receivers = sum(x.per == "receiver" for x in loop.operands)
    # In a batch, a silent sender has no formula of its own.
    activity = learn.activity if learn.skips_silent or not loop.has_trials else ()
    staged = receivers * (layout.program.held_trials if loop.has_trials else 1)
    scratch = {
        "job_address": layout.add("tile_job", 1, TILE_JOB),
        "members": layout.add(f"members{storage.rows}", storage.rows, np.int64),
        "staged": layout.add(f"staged{staged}", staged * TILE_VECTORS * VECTOR_BYTES, np.uint8),
        **sender_lists(layout, storage, f"learning{storage.rows}"),
    }
    return Kernels(layout)(
        "learning.learn",
        [*(layout[key] for key in activity), *addresses],
        function=functions["tile"],
        matrix=storage.matrix.ctypes.data,
        blocks=storage.blocks if by_unit else storage.kept_blocks,
        trials=trials,
        stride=STRIDE,
        share=share,
        shares=shares,
        skips=learn.skips_silent,
        activities=len(activity),
        receivers=receivers,
        **{name: address.plus(share * layout.stride) for name, address in scratch.items()},
    )


def sender_lists(layout: Layout, storage: Tiles, owner: str) -> dict[str, Address]:
    """Room to list the rows of a block's active senders, and their positions."""
    size = storage.rows + AHEAD + 1
    return {name: layout.add(f"{owner}.{name}", size, np.int32) for name in ("rows", "senders")}


def _loop(layout: Layout, learn: Learn, trials: Word | None) -> tuple[SynapseLoop, list[Word]]:
    """A Learn's loop, and its operands' addresses. Those of the receivers come first."""
    variables, storage = layout.program.variables, layout.storage[learn.projection]
    # Within one layer, a variable may be read both as the sender's and as the receiver's.
    own = {key: f"{key}__j" for key in _keys(learn.per_receiver) if variables[key].scope == "unit"}
    parts = [tuple((own[key], renamed(text, own)) for key, text in learn.per_receiver)]
    for part in (learn.before, learn.statements, learn.after):
        parts.append(tuple((key, re.sub(r"\[([ij])\]", r"__\1", text)) for key, text in part))
    operands: dict[str, Operand] = {}
    for name in _keys(sum(parts, ())):
        key, _, side = name.partition("__")
        single = "trial" if variables[key].lasts in WITHIN_TRIAL else "single"
        per = {"i": "sender", "j": "receiver"}.get(side, "each" if variables[key].of else single)
        operand = _operand(layout, learn, key, len(operands), per)
        operands[name] = operand._replace(is_activity=side == "i" and key in learn.activity)
    for key, _ in learn.largest:
        operands[key] = Operand(f"x{len(operands)}", "sender", is_read=False, is_stored=True)
    ordered = sorted(operands.items(), key=lambda item: item[1].per != "receiver")
    used = {x: layout[name.partition("__")[0]] for name, x in ordered if x.is_read or x.is_stored}
    if storage.has_gaps:
        used[WIRED] = layout.wired(learn.projection)
    statements: Any = [_in_operands(part, operands) for part in (*parts, learn.largest)]
    facts = (*used,), trials is not None, learn.skips_silent, layout.bits, layout.lanes
    return SynapseLoop(*statements, *facts), list(used.values())  # type: ignore[call-arg]


def _operand(layout: Layout, operation: Update | Learn, key: str, place: int, per: Any) -> Operand:
    return Operand(
        f"x{place}",
        per,
        is_read=key in operation.reads,
        is_stored=key in operation.writes and key not in operation.scratch,
        is_constant=layout.program.variables[key].lasts == "constant",
    )


def _keys(statements: Statements) -> list[str]:
    return list(dict.fromkeys(key for x, text in statements for key in (*keys_in(text), x)))


def _in_operands(statements: Statements, operands: dict[str, Operand]) -> Statements:
    names = {key: operand.name for key, operand in operands.items()}
    return tuple((names[key], renamed(text, names)) for key, text in statements)
