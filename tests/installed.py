"""Tries an installed copy as a user would, in an empty folder: `python tests/installed.py`.

It needs nothing but bnglove, and finds no program but Python, so a compiler cannot help.
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

TOPICS = {
    "river": ["river", "water", "fish", "boat", "shore", "강물"],
    "money": ["money", "loan", "cash", "debt", "credit", "épargne"],
    "school": ["school", "pupil", "exam", "class", "lesson", "教科書"],
}


def write_speeches(path):
    """In 1960, "bank" moves from the river to money."""
    rng, rows = random.Random(0), [("year", "text")]
    for year in range(1900, 2020):
        tokens = []
        for topic in rng.sample(list(TOPICS), 3):
            tokens += rng.choices(TOPICS[topic], k=30)
            if topic == ("river" if year < 1960 else "money"):
                tokens.insert(-15, "bank")
        rows.append((year, " ".join(tokens)))
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)


def main(folder):
    def run(*arguments):
        command = [sys.executable, "-I", "-m", "bnglove", *arguments]
        return subprocess.check_output(command, cwd=folder, env=without_programs, encoding="utf-8")

    without_programs = os.environ | {"PATH": str(Path(sys.executable).parent)}
    assert "Neighbours" in run("demo", "--max-words", "200")
    assert "Telling contexts: error" in run("demo", "--differences")

    write_speeches(folder / "speeches.csv")
    trends = json.loads(run("trends", "speeches.csv", "--over", "year", "--json"))
    first = trends["words"][0]
    assert first["word"] == "bank"
    assert first["turning_low"] <= 1960 <= first["turning_high"]
    assert "강물" in [row["word"] for row in trends["words"]]
    print("The demo, differences and trends work.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
