"""Constructs, and the bindings between them."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from heddle import _program
from heddle.output import Output, encode, symbolic
from heddle.urn import URN

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


class ConstructOptions:
    """`formerly` lists a construct's earlier names, oldest first, so that a rename keeps it."""

    def __init__(self, *, formerly: Sequence[str] = ()) -> None:
        if isinstance(formerly, str) or not all(_NAME.fullmatch(name) for name in formerly):
            raise ValueError("`formerly` must be a list of names")
        self.formerly = list(formerly)


class Args:
    """A construct's keyword arguments as one object, each an attribute."""

    keywords: ClassVar[type]

    def __init__(self, given: Mapping[str, object]) -> None:
        self.__dict__.update(given)

    def __getattr__(self, name: str) -> Any:
        if name not in self.keywords.__annotations__:
            raise AttributeError(f"{type(self).__name__} has no `{name}`")
        return None


class Binding:
    """The use of the construct `to`. `inputs` say how, such as `{"ReadOnly": True}`."""

    def __init__(self, to: Construct, inputs: Mapping[str, object] | None = None) -> None:
        if not isinstance(to, Construct):
            raise TypeError(f"a binding leads to a construct, not to a {type(to).__name__}")
        self._target = to
        self._inputs = dict(inputs or {})

    @property
    def to(self) -> URN:
        return self._target.urn

    @property
    def inputs(self) -> dict[str, object]:
        return dict(self._inputs)


class Construct:
    """One part of an app.

    To define a construct of your own, subclass this and set `definition` to a YAML file, by its
    path from the file that holds the subclass.
    """

    definition: ClassVar[str]

    def __init_subclass__(cls) -> None:
        definition = cls.__dict__.get("definition", "")
        if definition.endswith((".yaml", ".yml")):
            directory = os.path.dirname(sys.modules[cls.__module__].__file__ or "")
            cls.definition = os.path.abspath(os.path.join(directory, definition))

    def __init__(
        self,
        name: str,
        args: Args | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Any,
    ) -> None:
        application = _program.current_application()
        kind = type(self).__name__
        if not hasattr(self, "definition"):
            raise TypeError(f"{kind} needs a `definition`, the path of its YAML file")
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ValueError(
                "a construct's name is a letter or digit, then letters, digits, `-`, `_` or `.`"
            )
        if not isinstance(args, Args | None):
            raise TypeError(f"after its name, {kind} takes keyword arguments or a {kind}Args")
        given = {**(vars(args) if args else {}), **keywords}
        bindings = given.pop("bindings", None) or []
        if not isinstance(bindings, list | tuple):
            raise TypeError("`bindings` must be a list")
        self.name = name
        self.construct_type = (
            kind if os.path.isabs(self.definition) else f"klotho.aws.{self.definition}"
        )
        self.urn = URN(
            "my-account-id",
            application.project,
            application.environment,
            application.name,
            "construct",
            self.construct_type,
            name,
        )
        self.inputs = {
            "".join(word[:1].upper() + word[1:] for word in keyword.split("_")): value
            for keyword, value in given.items()
            if value is not None
        }
        self._bindings: dict[str, tuple[Binding, dict[str, Any]]] = {}
        self._formerly = opts.formerly if opts else []
        self._settings: list[dict[str, Any]] = []
        self._at = _program.caller()
        self._encoded = {key: encode(value) for key, value in self.inputs.items()}
        for binding in bindings:
            add_binding(self, binding)
        self._declare()

    def _declare(self) -> None:
        bindings = {name: binding["inputs"] for name, (_, binding) in self._bindings.items()}
        self._declared_as = (self.definition, dict(self._encoded), bindings, self._formerly)
        first = _program.constructs.setdefault(self.name, self)
        if first._declared_as != self._declared_as:
            raise ValueError(
                f"`{self.name}` is already declared, differently, at {_program.describe(first._at)}"
            )
        self._encoded = first._encoded
        self._bindings, self._settings = first._bindings, first._settings

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @property
    def bindings(self) -> list[Binding]:
        return [binding for binding, _ in self._bindings.values()]

    @property
    def depends_on(self) -> set[str]:
        used = [value.urn for value in self.inputs.values() if isinstance(value, Construct)]
        bound = [binding.to for binding in self.bindings]
        return {str(urn) for urn in used + bound} | Output(self.inputs).depends_on

    def bind(self, binding: Binding | Construct) -> None:
        """Lets this construct use another. A second binding to one target replaces the first."""
        add_binding(self, binding)

    def output(self, name: str) -> Output[Any]:
        """An output of the construct's definition, or a property of its main resource."""
        meaning = {"output": {"construct": self.name, "name": name}}
        return symbolic(f"{self.name}.{name}", meaning, str(self.urn))

    def set(self, property: str, value: object, *, resource: str = "main") -> None:
        """Sets any property that the catalog lists.

        `resource` is its key in the construct's definition, or an id such as `aws:log_group:x`.
        """
        setting = {"resource": resource, "property": property, "value": encode(value)}
        self._settings.append(setting | {"at": _program.caller()})

    def _describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "definition": self.definition,
            "at": self._at,
            "formerly": self._formerly,
            "inputs": self._encoded,
            "bindings": [binding for _, binding in self._bindings.values()],
            "settings": self._settings,
        }


class Store(Construct):
    """A construct that holds data. Binding the store itself allows reading and writing."""

    def use_read_only(self) -> Binding:
        return Binding(self, {"ReadOnly": True})

    def use_read_write(self) -> Binding:
        return Binding(self, {"ReadOnly": False})


class Resource(Store):
    """One resource of any type in the catalog, such as `aws:efs_file_system`."""

    definition = "Resource"

    def __init__(
        self,
        type: str,
        name: str,
        properties: Mapping[str, object] | None = None,
        *,
        bindings: Sequence[Binding | Construct] | None = None,
        imported: bool = False,
        opts: ConstructOptions | None = None,
    ) -> None:
        super().__init__(
            name, None, opts, type=type, properties=properties, bindings=bindings, imported=imported
        )


def add_binding(source: Construct, binding: Binding | Construct) -> None:
    if not isinstance(binding, Binding):
        binding = Binding(binding)
    target = binding._target.name
    if target == source.name:
        raise ValueError(f"`{target}` cannot be bound to itself")
    inputs = {key: encode(value) for key, value in binding._inputs.items()}
    source._bindings[target] = (binding, {"to": target, "inputs": inputs, "at": _program.caller()})


def get_binding(source: Construct, urn: URN | str) -> Binding | None:
    return next((binding for binding in source.bindings if binding.to == urn), None)
