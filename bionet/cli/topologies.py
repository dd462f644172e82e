"""`list`, `check` and `convert`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bionet.cli import options
from bionet.cli.options import app
from bionet.cli.output import counted, print_json, print_sources, print_table, say, size_of
from bionet.errors import title_of

if TYPE_CHECKING:
    import networkx as nx

    from bionet.plan import Plan, Projection


@app.command("list")
def list_topologies(json: options.Json = False) -> None:
    """List the bundled topologies."""
    from bionet.topology import bundled_topologies, read_topology

    found = [
        {"name": name, "description": read_topology(path).graph.get("description"), "path": path}
        for name, path in bundled_topologies().items()
    ]
    if json:
        print_json(found)
    else:
        rows = [[each["name"], each["description"] or ""] for each in found]
        print_table(["name", "description"], rows, left=2)


@app.command()
def check(
    topology: options.Topology,
    data: Annotated[
        str | None, typer.Option(metavar="D", help="Also check that these data suit it.")
    ] = None,
    settings: options.Settings = None,
    json: options.Json = False,
) -> None:
    """Check a topology, and print its sizes and memory."""
    from bionet.plan import build_plan, check_learnable

    checks_data = data is not None
    settings, data = options.with_course_folder(topology, settings, data)
    check_learnable(plan := build_plan(graph := options.load_graph(topology, settings)))
    if plan.settings.events or checks_data:
        from bionet.scheduler.checks import check_run

        check_run(graph, plan)
    found = {"topology": topology, **_sizes(graph, plan)}
    if checks_data:
        from bionet.data import load_data

        dataset = load_data(data, plan.settings.data, plan.visible, plan.seed)
        check_run(graph, plan, dataset)
        splits = dataset.splits.items()
        found["splits"] = {k: {"source": v.source, "patterns": len(v)} for k, v in splits}
    if json:
        print_json(found)
        return
    layers = [
        [x["name"], x["role"], x["unit"], _grid(x["shape"]), _grid(x["pools"]), f"{x['units']:,}"]
        for x in found["layers"]
    ]
    print_table(["layer", "role", "unit", "shape", "pools", "units"], layers, left=3)
    say()
    projections = [
        [
            title_of([p[key] for key in ("sender", "receiver", "name") if key in p]),
            p["direction"]
            + ", tied" * p["tied"]
            + "".join(f", {key} {p[key]}" for key in ("carries", "into") if key in p),
            p["rule"] or "-",
            planned.gains_text,
            "-" if p["rate"] is None else f"{p['rate']:g}",
            f"{p['weights']:,}",
        ]
        for p, planned in zip(found["projections"], plan.projections, strict=True)
    ]
    print_table(["projection", "direction", "rule", "gain", "rate", "weights"], projections, left=3)
    say()
    print_sources(found.get("splits", {}))
    say(f"Protocol {found['protocol']}, with the phases {', '.join(found['phases'])}.")
    if found["optimiser"] != "sgd":
        say(f"Optimiser {found['optimiser']}.")
    say(
        f"{topology} is valid: {counted(found['units'], 'unit')}, "
        f"{counted(found['weights'], 'weight')}, about {size_of(found['memory_bytes'])} in "
        f"{found['precision']}."
    )


def _grid(extent: tuple[int, ...]) -> str:
    return "×".join(map(str, extent))


def _sizes(graph: "nx.DiGraph", plan: "Plan") -> dict[str, Any]:
    from bionet.topology.validation import validate

    named = {k: x.unit for k, x in validate(graph).nodes.items() if isinstance(x.unit, str)}
    units = sum(layer.size for layer in plan.layers)
    # Each direction has its own weights, and a pending change if it learns in batches.
    optimiser = plan.optimiser[0]
    pending = plan.settings.training.batch != 1 or plan.settings.learning.momentum > 0
    reals = 0
    for p in plan.projections:
        kept = (
            [*optimiser.variables.values(), *p.learning.rule.variables.values()]
            if p.learning
            else []
        )
        more = sum(x.per == "synapse" for x in kept) + (pending and bool(p.learning))
        reals += p.wiring.count * (1 + more)
    reals += sum(x.size * (len(x.unit.parameters) + len(plan.phases) + 4) for x in plan.layers)
    return {
        "layers": [
            {
                "name": x.name,
                "role": x.role,
                "unit": named.get(str(x.nodes[0]) if x.nodes else x.name, "custom"),
                "shape": x.shape,
                "pools": x.pools,
                "units": x.size,
            }
            for x in plan.layers
        ],
        "projections": [_projection(plan, p) for p in plan.projections],
        "protocol": plan.protocol_name,
        "optimiser": plan.settings.learning.optimiser.kind,
        "phases": [phase.name for phase in plan.phases],
        "precision": plan.settings.precision,
        "units": units,
        "weights": plan.weight_count,
        "memory_bytes": reals * plan.dtype.itemsize,
    }


def _projection(plan: "Plan", projection: "Projection") -> dict[str, Any]:
    by_phase = {
        name: {"gain": x.gain, "absolute_gain": x.absolute, "test_gain": x.in_tests}
        for name, x in projection.phase_gains.items()
    }
    return {
        "sender": projection.sender.name,
        "receiver": projection.receiver.name,
        **({"name": projection.name} if projection.name else {}),
        "direction": projection.direction,
        "tied": projection.tied,
        "gain": projection.gain,
        **({} if projection.absolute_gain == 1 else {"absolute_gain": projection.absolute_gain}),
        **({"phases": by_phase} if by_phase else {}),
        **projection.signal_keys,
        "rule": projection.learning.rule_name if projection.learning else None,
        "rate": plan.rate_of(projection.learning) if projection.learning else None,
        "weights": projection.wiring.count,
    }


@app.command()
def convert(
    source: Annotated[
        str, typer.Argument(metavar="IN", help="A graph file, a bundled name or a recording.")
    ],
    target: Annotated[
        Path, typer.Argument(metavar="OUT", help="Ends in .yaml, .graphml, .gml or .json.")
    ],
    settings: options.Settings = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Write a topology in another format."""
    from bionet.topology import write_topology

    write_topology(options.load_graph(source, settings), target, overwrite=overwrite)
    if json:
        print_json({"output": str(target)})
    else:
        say(f"Wrote {target}")
