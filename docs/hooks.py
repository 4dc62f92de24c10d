"""Makes the pages read the same in the site that MkDocs builds as they do in the repository."""

import re
from pathlib import Path

from mkdocs.structure.files import File

README = Path(__file__).parents[1] / "README.md"


def anchor_of(title, separator):
    return re.sub(r"[^\w -]", "", title).lower().replace(" ", separator)


def on_config(config):
    config.mdx_configs.setdefault("toc", {})["slugify"] = anchor_of


def on_files(files, config):
    """Add the README as the first page."""
    text = re.sub(r'(\]\(|src=")docs/', r"\1", README.read_text(encoding="utf-8"))
    files.append(File.generated(config, "index.md", content=text))


def on_page_markdown(markdown, **_):
    """Drop the comments that mark the benchmarks' tables."""
    return re.sub(r"^<!-- .* -->$", "", markdown, flags=re.MULTILINE)
