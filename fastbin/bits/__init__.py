"""Rows of bits: how they are held, and how other objects become them."""
