"""`python -m bnglove`."""

from bnglove.cli import main

main(prog_name="bnglove")
