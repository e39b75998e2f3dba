"""`fastbin pack`."""

import click

from fastbin.cli.inputs import Reading, input_options, load_inputs
from fastbin.cli.targets import check_targets
from fastbin.cli.terminal import printable
from fastbin.spelling import counted


@click.command()
@click.argument("input")
@click.option("-o", "--output", required=True, metavar="OUT", help="A .fastbin or .fps[.gz] file.")
@click.option("--save-encoder", metavar="FILE", help="Also write the table's encoding as JSON.")
@input_options
def pack(input: str, output: str, save_encoder: str | None, reading: Reading) -> None:
    """Encode a file once, as bits that load at once."""
    from fastbin.io.saving import save_encoding, writer_for

    write = writer_for(output)
    check_targets(input, output, save_encoder)
    bits, _ = load_inputs(reading, input)
    if save_encoder and bits.encoding is None:
        raise click.UsageError(f"{input} is not a table, so it has no encoding to save.")
    write(bits, output)
    if save_encoder and bits.encoding:
        save_encoding(bits.encoding, save_encoder)
    click.echo(printable(f"wrote {counted(len(bits), 'row')} to {output}"), err=True)
