"""Every regular expression in the product, found without a list that someone has to keep."""

import ast
import builtins
import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import regex

PACKAGES = ("rejoinder", "index", "nn", "ingest", "workers", "ops")
_ROOT = Path(__file__).parents[2]
_ANCHORED = frozenset({"match", "fullmatch"})
_FUNCTIONS = _ANCHORED | {"compile", "search", "findall", "finditer", "split", "sub", "subn"}


class SourcePattern(NamedTuple):
    name: str
    compiled: Any
    methods: frozenset[str]  # Those that the source calls on it. Empty if that can't be told.

    def run(self, text: str) -> None:
        """From the text's start if the source does no more, and otherwise from every place."""
        given = text if isinstance(self.compiled.pattern, str) else text.encode()
        for method in self.methods if self.methods and self.methods <= _ANCHORED else ["findall"]:
            getattr(self.compiled, method)(given)


def source_modules() -> list[ModuleType]:
    """All but the scripts, which importing would run."""
    paths = (p.relative_to(_ROOT) for name in PACKAGES for p in (_ROOT / name).rglob("*.py"))
    return [
        import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
        for path in sorted(paths)
        if {"migrations", "__main__.py"}.isdisjoint(path.parts)
    ]


def patterns_in(module: ModuleType) -> list[SourcePattern]:
    tree = ast.parse(Path(inspect.getfile(module)).read_text("utf-8"))
    return [*_kept(module, tree), *_made_in_functions(module, tree)]


def _kept(module: ModuleType, tree: ast.Module) -> Iterator[SourcePattern]:
    """Those in the module's own variables and classes, however deep."""
    nodes = list(ast.walk(tree))
    attributes = {node.value: node.attr for node in nodes if isinstance(node, ast.Attribute)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    own |= {node.name for node in nodes if isinstance(node, ast.ClassDef)}
    for name in sorted(own.intersection(vars(module))):
        uses = [node for node in names if node.id == name and isinstance(node.ctx, ast.Load)]
        methods = frozenset(attributes.get(use, "") for use in uses) - {"pattern"}
        is_private = name.startswith("_")  # Another module may do anything with a public one.
        for place, compiled in _inside(vars(module)[name], f"{module.__name__}.{name}", set()):
            yield SourcePattern(place, compiled, methods if is_private else frozenset())


def _inside(value: object, place: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, re.Pattern | regex.Pattern):
        yield place, value
    elif isinstance(value, dict | list | tuple | set | frozenset):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _inside(item, f"{place}[{key}]", seen)
    elif str(getattr(value, "__module__", "")).partition(".")[0] in PACKAGES:
        for item in getattr(value, "__dict__", {}).values():
            yield from _inside(item, place, seen)


def _made_in_functions(module: ModuleType, tree: ast.Module) -> Iterator[SourcePattern]:
    """Such as `re.sub(rf"{name}+", ...)`. Own variables and their fields stand as the letter a."""
    functions = (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
    for node in dict.fromkeys(node for function in functions for node in ast.walk(function)):
        match node:
            case ast.Call(
                ast.Attribute(ast.Name("re" | "regex" as library), method), args, keywords
            ) if method in _FUNCTIONS:
                engine = import_module(library)
                signature = inspect.signature(getattr(engine, method))
                given = signature.bind(*args, **{k.arg: k.value for k in keywords}).arguments
                parts = (_value(given[p], module) for p in ("pattern", "flags") if p in given)
                place = f"{module.__name__}, line {node.lineno}"
                yield SourcePattern(place, engine.compile(*parts), frozenset({method}))


class _Variable(str):
    def __getattr__(self, _name: str) -> "_Variable":
        return self


def _value(expression: ast.expr, module: ModuleType) -> Any:
    names = (node.id for node in ast.walk(expression) if isinstance(node, ast.Name))
    own = dict.fromkeys(names, _Variable("a"))
    return eval(ast.unparse(expression), own | vars(builtins) | vars(module))
