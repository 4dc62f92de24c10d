"""The units of evidence: which documents go together. docs/units.md describes the search."""
