"""Work that is bigger than memory, safe to kill, or spread over Dask.

Both inputs are cut into slabs that fit the memory bound. A *stage* pairs two slabs, and a *unit*
is a rectangle of a stage that takes one thread a second or so (`cutting`). What a unit yields is
a pure function of the two slabs (`work`), so threads and Dask workers run the same code
(`runners`, `remote`).

A `Job` hands results to a sink in any order: tiles to their place in a matrix (`matrices`), pairs
to buckets on disk that are then read back sorted (`searches`, `buckets`). About once a second it
records which units are in, beside a digest of the input and the options (`folder`, `identity`).
The bytes of a result depend on neither the cut nor that order, and so not on where a run stopped.
"""
