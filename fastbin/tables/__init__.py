"""Real tables: what kind each column is, and its values as bits.

A file or a frame becomes a `Table` of raw columns. `fitting` turns the user's `Options` and its
own guesses into an `Encoding`, a rule per column, and `applying` packs a table by those rules.
`Encoder` is the scikit-learn face of the two; files and commands use them without it.
"""
