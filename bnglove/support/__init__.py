"""Helpers that every layer may import: checks, threads, progress and compiled code."""
