"""Compiled maths: arrays in, arrays out."""
