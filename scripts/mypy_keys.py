"""A mypy plug-in that refuses `.get("misspelt")` on a TypedDict. mypy alone checks only `["key"]`."""

from collections.abc import Callable

from mypy.nodes import StrExpr
from mypy.plugin import MethodContext, Plugin
from mypy.plugins.default import typed_dict_get_callback
from mypy.types import Type, TypedDictType


def _check_key(context: MethodContext) -> Type:
    key, mapping = context.args[0][0], context.type
    is_literal = isinstance(key, StrExpr) and isinstance(mapping, TypedDictType)
    if is_literal and key.value not in mapping.items:
        context.api.msg.typeddict_key_not_found(mapping, key.value, key)
    return typed_dict_get_callback(context)


class _Keys(Plugin):
    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        return _check_key if fullname == "typing.Mapping.get" else None


def plugin(version: str) -> type[Plugin]:
    return _Keys
