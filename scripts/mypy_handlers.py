"""A mypy plugin: in `serve(operation, handler)`, the handler must fit the operation's declaration.

`ParamSpec` cannot say this, since a handler gets other types than a caller gives: every default is filled in, a path
has become text, and a time or a duration has become seconds.
"""

from collections.abc import Callable

from mypy.checker import TypeChecker
from mypy.nodes import ARG_NAMED, ARG_POS, TypeInfo
from mypy.plugin import FunctionSigContext, Plugin
from mypy.types import (
    CallableType,
    FunctionLike,
    Instance,
    NoneType,
    Parameters,
    Type,
    UnionType,
    flatten_nested_unions,
    get_proper_type,
)

_SERVE = "agent_memory.hub.daemon.serve"
_CALLER = "agent_memory.hub.caller"

# What a caller may give in place of text, and in place of seconds. `client/validation.py` does the converting.
_BECOME_TEXT = {"os.PathLike", "datetime.date"}
_BECOME_SECONDS = {"datetime.datetime", "datetime.timedelta"}


class Handlers(Plugin):
    def get_function_signature_hook(self, fullname: str) -> Callable[[FunctionSigContext], FunctionLike] | None:
        return _signature_of_serve if fullname == _SERVE else None


def _signature_of_serve(context: FunctionSigContext) -> FunctionLike:
    checker, signature = context.api, context.default_signature
    assert isinstance(checker, TypeChecker)
    operation = get_proper_type(checker.get_expression_type(context.args[0][0]))
    if not (isinstance(operation, Instance) and operation.args and isinstance(operation.args[0], Parameters)):
        checker.fail("serve() needs an operation such as `Operations.recall`", context.context)
        return signature
    declared, result = operation.args[0], operation.args[1]
    caller = checker.modules[_CALLER].names["Caller"].node
    assert isinstance(caller, TypeInfo)
    handler = CallableType(
        arg_types=[Instance(caller, []), *(_received(each, checker) for each in declared.arg_types)],
        arg_kinds=[ARG_POS, *(ARG_NAMED for _ in declared.arg_types)],
        arg_names=[None, *declared.arg_names],
        ret_type=checker.named_generic_type("typing.Awaitable", [result]),
        fallback=signature.fallback,
    )
    return signature.copy_modified(arg_types=[signature.arg_types[0], handler])


def _received(declared: Type, checker: TypeChecker) -> Type:
    """The type in which an argument of the declared type reaches a handler."""
    plain = get_proper_type(declared)
    if isinstance(plain, UnionType):
        options = {_name(each): each for each in flatten_nested_unions(plain.items)}
        if options.keys() & _BECOME_SECONDS:
            seconds = checker.named_type("builtins.float")
            return UnionType([seconds, NoneType()]) if "None" in options else seconds
        return UnionType.make_union(
            [_received(each, checker) for name, each in options.items() if name not in _BECOME_TEXT]
        )
    if isinstance(plain, Instance) and plain.type.fullname == "typing.Sequence":
        return plain.copy_modified(args=[_received(plain.args[0], checker)])
    return declared


def _name(type: Type) -> str:
    plain = get_proper_type(type)
    return plain.type.fullname if isinstance(plain, Instance) else str(plain)


def plugin(version: str) -> type[Plugin]:
    return Handlers
