"""Finds the private members that one folder of the package uses from another."""

import ast
from collections import defaultdict

_OF_NAMED_TUPLES = "_fields", "_asdict", "_replace", "_make"


def _is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in _OF_NAMED_TUPLES


def _defined(node):
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    is_own = isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "self"
    return node.attr if is_own and isinstance(node.ctx, ast.Store) else None


def _used(node):
    if isinstance(node, ast.ImportFrom):
        return [alias.name for alias in node.names]
    return [node.attr] if isinstance(node, ast.Attribute) else []


def private_uses(package):
    """Return each use of a private name that only other folders define.

    Types are not followed, so a name that the using folder also defines is taken for its own.
    """
    owners, uses = defaultdict(set), []
    for file in sorted(package.rglob("*.py")):
        path = file.relative_to(package)
        for node in ast.walk(ast.parse(file.read_bytes())):
            owners[_defined(node)].add(path.parts[0])
            uses += [(path, node.lineno, name) for name in _used(node) if _is_private(name)]
    return [
        f"{path}:{line} uses {name} of {', '.join(sorted(owners[name]))}"
        for path, line, name in uses
        if owners[name] and path.parts[0] not in owners[name]
    ]
