"""Makes the pages read the same in the site that MkDocs builds as they do in the repository."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
OUTER_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}


def anchor_of(title, separator):
    return re.sub(r"[^\w -]", "", title).lower().replace(" ", separator)


def on_config(config):
    config.mdx_configs.setdefault("toc", {})["slugify"] = anchor_of


def on_files(files, config):
    """Add the README as the first page, and the changelog."""
    for name, page in OUTER_PAGES.items():
        text = re.sub(r'(\]\(|src=")docs/', r"\1", (ROOT / name).read_text(encoding="utf-8"))
        files.append(
            File.generated(config, page, content=text.replace("](CHANGELOG", "](changelog"))
        )


def on_page_markdown(markdown, **_):
    """Drop the comments that mark the benchmarks' tables."""
    return re.sub(r"^<!-- .* -->$", "", markdown, flags=re.MULTILINE)
