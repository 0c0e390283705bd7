"""Every small mechanical change to a function."""

import ast
import copy
import inspect

OPERATORS = {
    ast.Add: [ast.Sub], ast.Sub: [ast.Add], ast.Mult: [ast.Div, ast.Add], ast.Div: [ast.Mult],
    ast.Pow: [ast.Mult], ast.MatMult: [ast.Mult], ast.BitAnd: [ast.BitOr],
    ast.Gt: [ast.GtE, ast.Lt], ast.Lt: [ast.LtE, ast.Gt], ast.GtE: [ast.Gt], ast.LtE: [ast.Lt],
    ast.Eq: [ast.NotEq, ast.GtE],
}  # fmt: skip
PAIRS = [("amax", "amin"), ("max", "min"), ("maximum", "minimum"), ("sum", "mean"), ("any", "all")]
PAIRS += [("exp", "expm1"), ("log", "log1p"), ("zeros", "ones"), ("zeros_like", "ones_like")]
PAIRS += [("std", "var"), ("index_add", "index_copy"), ("argsort", "clone"), ("long", "round")]
OPPOSITES = dict(PAIRS) | {b: a for a, b in PAIRS}


def _changed(node, **fields):
    new = copy.copy(node)
    vars(new).update(fields)
    return new


def _replacements(node, names):
    match node:
        case ast.BinOp(left, op, right):
            yield from (_changed(node, op=new()) for new in OPERATORS.get(type(op), ()))
            yield from (left, right)
            if isinstance(op, ast.Sub | ast.Div):
                yield _changed(node, left=right, right=left)
        case ast.Compare(_, [op], _):
            yield from (_changed(node, ops=[new()]) for new in OPERATORS.get(type(op), ()))
        case ast.UnaryOp(_, operand):
            yield operand
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(float(value)):
            yield ast.Constant(2 * value if value else 1.0)
        case ast.Constant(str(value)) if value in OPPOSITES:
            yield ast.Constant(OPPOSITES[value])
        case ast.Attribute(value, "T"):
            yield value
        case ast.Attribute(_, name) if name in OPPOSITES:
            yield _changed(node, attr=OPPOSITES[name])
        case ast.keyword(name, _) if name in OPPOSITES:
            yield _changed(node, arg=OPPOSITES[name])
        case ast.Call(ast.Attribute(value, _)) if ast.unparse(value).split(".")[0] not in MODULES:
            yield value  # the method is not called
        case ast.Name(name, ast.Load()) if name in names:
            yield from (ast.Name(other, ast.Load()) for other in names if other != name)


MODULES = ("torch", "dgl")


def mutants(function):
    """Gives the changed line, and the changed function."""
    (tree,) = ast.parse(inspect.getsource(function)).body
    names = [argument.arg for argument in tree.args.args]
    before = ast.unparse(tree).splitlines()
    for parent in [node for statement in tree.body for node in ast.walk(statement)]:
        for field, value in list(ast.iter_fields(parent)):
            for place, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
                for new in _replacements(node, names):
                    listed = place is not None and [*value[:place], new, *value[place + 1 :]]
                    setattr(parent, field, listed or new)
                    source = ast.unparse(tree)
                    setattr(parent, field, value)
                    scope = dict(function.__globals__)
                    exec(source, scope)
                    (line,) = [
                        a for a, b in zip(source.splitlines(), before, strict=True) if a != b
                    ]
                    yield line.strip(), scope[tree.name]
