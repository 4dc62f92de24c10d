"""Turns what earlier releases stored into today's form, as it is loaded.

A new form of a file needs the next format version, a step in `records`, and a file in tests/saved/.
"""
