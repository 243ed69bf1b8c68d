"""A digest of the code that some work runs, so that its stored outcome is made again when that code changes.

From the given functions and classes, every name that they use is followed through the packages that shape results.
Comments, docstrings and annotations do not count. A table of callables is not followed, since settings choose one of
its rows: pass that row. Nor is `Settings`, whose defaults never change.
"""

import ast
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import Any

from eaan.files import digest
from eaan.model.settings import Settings

_FOLLOWED = (
    *(f"eaan.{package}." for package in ("model", "training", "metrics", "baselines", "experiments")),
    *(f"eaan.data.{module}" for module in ("captions", "corruptions", "phrases", "vocabulary", "word_classes")),
    *(f"eaan.data.{module}" for module in ("language", "lexicon", "unseen")),
    *(f"eaan.encoders.{module}" for module in ("photo", "text", "stacks")),
)


def code_digest(*roots: Any) -> str:
    found: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        one = inspect.unwrap(waiting.pop())
        name = f"{one.__module__}.{one.__qualname__}"
        if name in found or one is Settings or not name.startswith(_FOLLOWED):
            continue
        tree, module = _tree(one), sys.modules[one.__module__]
        found[name] = ast.unparse(tree)
        for used, value in _names_used(tree, module):
            if inspect.isfunction(inspect.unwrap(value)) or inspect.isclass(value):
                waiting.append(value)
            elif (text := _constant(value)) is not None:
                found[f"{module.__name__}.{used}"] = f"{used} = {text}"
    return digest(sorted(found.values()))  # without the modules' names, so that code may move


@cache
def _tree(definition: Any) -> ast.AST:
    """The top-level statement that holds the definition, less what cannot change a result."""
    _, line = inspect.findsource(definition)
    module = ast.parse(inspect.getsource(sys.modules[definition.__module__]))
    tree = next(statement for statement in module.body if (statement.end_lineno or 0) > line)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.arg):
            node.annotation = None
    return tree


def _names_used(tree: ast.AST, module: ModuleType) -> Iterator[tuple[str, Any]]:
    names = vars(module)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in names:
            yield node.id, names[node.id]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            owner = names.get(node.value.id)
            if inspect.ismodule(owner) and owner.__name__.startswith(_FOLLOWED):
                yield f"{node.value.id}.{node.attr}", getattr(owner, node.attr, None)


def _constant(value: Any) -> str | None:
    """The same text in every process. Of a table, the numbers count and the callables do not."""
    if isinstance(value, bool | int | float | str):
        return repr(value)
    if hasattr(value, "pattern"):
        return repr(value.pattern)
    if isinstance(value, dict):
        return repr({key: text for key, item in value.items() if (text := _constant(item)) is not None})
    if isinstance(value, set | frozenset):
        return repr(sorted(value))
    if isinstance(value, tuple | list):
        return repr([_constant(item) for item in value])
    return repr(value.tolist()) if hasattr(value, "tolist") else None
