"""Files to and from frames and bit matrices, a module per format."""
