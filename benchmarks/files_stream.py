"""Ten million events from Parquet and from ROOT, beside the libraries reading the same file."""

import tempfile
from pathlib import Path

import numpy as np
from samples import leptons
from timing import apart, call, command, duration, heading, result, row

MILLION, MILLIONS = 1_000_000, 10
INPUTS = [
    (".parquet", "Snappy", "pyarrow", None),
    (".root", "LZ4", "uproot", 400),
    (".root", "ZLIB", "uproot", 400),
    (".root", "ZLIB", "uproot", 32),
]


def columns(size, rng):
    ids, momenta = leptons(size, rng)
    table = {f"id{n + 1}": ids[:, n].copy() for n in range(4)}
    for index, name in enumerate(("px", "py", "pz", "e")):
        table |= {f"{name}{n + 1}": momenta[:, n, index].copy() for n in range(4)}
    return table


def make(path, codec, millions, basket_kilobytes):
    """Doubles. Snappy and zlib are what the libraries compress with by default."""
    import pyarrow as pa
    import pyarrow.parquet as pq
    import uproot

    table = columns(MILLION, np.random.default_rng(1))
    if path.suffix == ".parquet":
        with pq.ParquetWriter(path, pa.table(table).schema, compression=codec) as writer:
            for _ in range(millions):
                writer.write_table(pa.table(table))
        return
    with uproot.recreate(path, compression=getattr(uproot, codec)(1)) as file:
        tree = file.mktree("events", {name: values.dtype for name, values in table.items()})
        entries = 1000 * basket_kilobytes // 8
        for start in [*range(0, MILLION, entries)] * millions:
            tree.extend({name: values[start : start + entries] for name, values in table.items()})


def only_read(path):
    import pyarrow.parquet as pq
    import uproot

    if path.suffix == ".parquet":
        return call(lambda: sum(map(len, pq.ParquetFile(path).iter_batches())))
    return call(lambda: sum(map(len, uproot.iterate({path: "events"}, library="np"))))


def iterate(path):
    from higgskit import iterate

    return call(lambda: sum(map(len, iterate(path))), repeats=2)


def main():
    heading()
    for extension, codec, peer, basket in INPUTS:
        with tempfile.TemporaryDirectory() as folder:
            path, output = Path(folder, f"in{extension}"), Path(folder, f"out{extension}")
            apart(make, path, codec, 1, basket)
            command("higgskit", "kd", path, "-o", output)  # compiles, if need be
            small = command("higgskit", "kd", path, "-o", output)
            output.unlink()
            apart(make, path, codec, MILLIONS, basket)
            ours, theirs = apart(iterate, path), apart(only_read, path)
            large = command("higgskit", "kd", path, "-o", output)
        beside = f"{peer}, only reading: {duration(theirs.wall)}"
        stored = f"{codec}, baskets of {basket} kB" if basket else codec
        for work, cost in (
            (f"`hk.iterate` over {extension} ({stored})", ours),
            ("`higgskit kd`", large),
        ):
            rate = result(MILLIONS / cost.wall, " million events/s", at_least=1.5)
            row(work, duration(cost.wall), beside if cost is ours else "", rate)
        memory = result(large.megabytes, " MB", at_most=1000)
        row("its peak memory", "", f"at one million: {small.megabytes:.0f} MB", memory)


if __name__ == "__main__":
    main()
