"""Turns what earlier releases stored into today's form, as it is loaded."""
