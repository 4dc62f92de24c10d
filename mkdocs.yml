site_name: bnglove
site_description: Word vectors that choose their own dimensions and clusters, with error bars
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false # it would come from another site
  navigation_depth: 2
extra_css: [site.css]
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorials:
      - Your first answer: first-answer.md
      - The State of the Union: state-of-the-union.md
      - Gender in novels: novels.md
      - From Japanese news to vectors: tutorial.md
  - How-to guides:
      - Install: install.md
      - Come from gensim, Stan or quanteda: coming-from.md
      - Work from R: r.md
      - Read text: reading.md
      - Find differences and trends: differences.md
      - Find associations and key words: associations.md
      - Find a word's senses: senses.md
      - Use WEAT and axes on a fit: statistics.md
      - Fit: fitting.md
      - Use the vectors: vectors.md
      - Make a report: report.md
      - Choose a method: methods.md
      - Embed a graph: graphs.md
      - Build a pipeline: pipelines.md
      - Use the model as a back end: back-end.md
  - Explanation:
      - Error bars, and how well they hold: calibration.md
      - Units of evidence: units.md
      - How differences are tested: differences-method.md
      - How senses are found: senses-method.md
      - The model: model.md
      - The algorithm: algorithm.md
      - Benchmarks: benchmarks.md
      - Architecture: architecture.md
  - Reference:
      - API: api.md
      - The command line: command-line.md
      - Saved files: file-format.md
      - Corpora: data.md
      - References and citing: references.md
      - Changelog: changelog.md
