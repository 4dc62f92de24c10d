"""The units of evidence: which documents go together. docs/units.md outlines the search."""
