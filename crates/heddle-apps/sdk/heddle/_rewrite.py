"""Compiles the user's own modules so that text made from an output is an output again.

Without this, `len(f"{bucket.arn}/*")` would measure a placeholder.
"""

from __future__ import annotations

import ast
import builtins
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType

from heddle import output

LIFT, JOINER, PERCENT = "__heddle_lift__", "__heddle_joiner__", "__heddle_percent__"


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    name = ast.copy_location(ast.Name(function, ast.Load()), arguments[0])
    return ast.copy_location(ast.Call(name, list(arguments), []), arguments[0])


class _Lifter(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        method = node.func
        if isinstance(method, ast.Attribute) and method.attr == "join" and len(node.args) == 1:
            node.func = _call(JOINER, method.value)
        return _call(LIFT, node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return _call(PERCENT, node.left, node.right) if isinstance(node.op, ast.Mod) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Mod) or not isinstance(node.target, ast.Name):
            return node
        old = ast.copy_location(ast.Name(node.target.id, ast.Load()), node)
        return ast.copy_location(ast.Assign([node.target], _call(PERCENT, old, node.value)), node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                part.value = self.visit(part.value)
        return _call(LIFT, node)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node


def compiled(path: str) -> CodeType:
    with open(path, "rb") as file:
        tree = _Lifter().visit(ast.parse(file.read(), path))
    code: CodeType = compile(tree, path, "exec", dont_inherit=True)
    return code


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compiled(self.path)


def is_own(path: str, checkout: str) -> bool:
    """Whether a file is the repository's, and not that of an environment kept in it."""
    return path.startswith(checkout + os.sep) and f"{os.sep}site-packages{os.sep}" not in path


def install(checkout: str) -> None:
    class Finder(PathFinder):
        @classmethod
        def find_spec(
            cls, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
        ) -> ModuleSpec | None:
            spec = PathFinder.find_spec(fullname, path, target)
            if spec and spec.origin and type(spec.loader) is SourceFileLoader:
                if is_own(os.path.abspath(spec.origin), checkout):
                    spec.loader = _Loader(fullname, spec.origin)
            return spec

    vars(builtins).update({LIFT: output.lift, JOINER: output.joiner, PERCENT: output.percent})
    sys.meta_path.insert(sys.meta_path.index(PathFinder), Finder)
