"""`new`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from bionet.cli import options
from bionet.cli.options import app
from bionet.cli.output import print_json, say
from bionet.errors import BionetError
from bionet.shell import command_line
from bionet.writing import check_free, whole_file


@app.command()
def new(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help="Ends in .yaml.")] = Path(
        "network.yaml"
    ),
    data: options.Data = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column or array to predict. Repeatable."),
    ] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Write a commented graph file to start from, sized for your data."""
    file = file if file.suffix else file.with_name(f"{file.name or 'network'}.yaml")
    if file.suffix.lower() not in (".yaml", ".yml"):
        raise BionetError(f"{file}: the new file's name ends in .yaml. Data go after --data.")
    check_free(file, overwrite)

    from bionet.experiments.starter import starter
    from bionet.topology import read_topology

    text = starter(data or "encoder", file.parent, target or ())
    with whole_file(file, overwrite) as temporary:
        temporary.write_text(text, encoding="utf-8")
    layers = dict(read_topology(file).nodes(data="shape"))
    if json:
        print_json({"output": str(file), "layers": layers})
    else:
        say(f"Wrote {file}, with the layers {', '.join(f'{k} {x}' for k, x in layers.items())}.")
        for left_out in re.findall(r"^ +# (Left out .*)", text, re.MULTILINE):
            say(left_out)
        say(f"Train it with: {command_line(['bionet', 'run', file])}")
