import json

from click.testing import CliRunner

from bnglove.cli import main

AS_TOKENS = "--tokenizer", "whitespace"  # text.txt has tokens that are not words


def run(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def run_json(*arguments, **options):
    result = run(*arguments, "--json", **options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=lambda name: 1 / 0)  # NaN is not JSON
