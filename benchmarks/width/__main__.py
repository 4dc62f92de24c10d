"""Time some of the features: `python -m benchmarks.width [PATTERN]`."""

import argparse

from benchmarks.width.timing import table

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="in a case's area or text")
    table(parser.parse_args().pattern)
