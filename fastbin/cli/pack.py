"""`fastbin pack`."""

from pathlib import Path

import click

from fastbin.cli.inputs import Reading, input_options, load_inputs
from fastbin.cli.terminal import printable


@click.command()
@click.argument("input")
@click.option("-o", "--output", required=True, metavar="OUT", help="A .fastbin or .fps[.gz] file.")
@click.option("--save-encoder", metavar="FILE", help="Also write the table's encoding as JSON.")
@input_options
def pack(input: str, output: str, save_encoder: str | None, reading: Reading) -> None:
    """Encode a file once, as bits that load at once."""
    from fastbin.io.saving import save_encoding, writer_for

    write = writer_for(output)
    for target in filter(None, (output, save_encoder)):
        if Path(target).exists() and Path(target).samefile(input):
            raise click.UsageError(f"{target} is the input; name another file.")
    bits, _ = load_inputs(reading, input)
    if save_encoder and bits.encoding is None:
        raise click.UsageError(f"{input} is not a table, so it has no encoding to save.")
    write(bits, output)
    if save_encoder and bits.encoding:
        save_encoding(bits.encoding, save_encoder)
    click.echo(printable(f"wrote {len(bits):,} rows to {output}"), err=True)
