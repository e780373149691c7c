"""The site's API reference: a page per namespace, from the objects that it really exports."""

import ast
import dataclasses
import functools
import inspect
import pkgutil
import re
import textwrap
import typing

import regretgym as rg
import regretgym.files
from docs.generate import options_table, prose_and_options, table

# What users meet though no namespace exports it, and no annotation of an export names it.
UNANNOTATED = (
    "regretgym.experiments.attacks.envs:AdversaryEnv",
    "regretgym.games.base:GameOracle",
    "regretgym.runs.comparison:Comparison",
    "regretgym.runs.guarantees:Bound",
    "regretgym.runs.traces:Trace",
    "regretgym.tasks.hindsight:SolverError",
)
# Optional methods, which no base class defines.
HOOKS = {
    "guarantee": "The bound that its theorem promises for a run, which `Result.bound` reports.",
}
UNEXPORTED = {
    "returned": (
        "Returned objects",
        "No namespace exports these classes. Calls return, use or raise them.",
    ),
    "bases": (
        "Base classes",
        "Exported classes inherit these members, most of them for the engine.",
    ),
}


def ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("regretgym")


def public(names):
    return [name for name in names if not name.startswith("_")]


def ancestors(cls):
    return [base for base in cls.__mro__[1:-1] if not base.__name__.startswith("_")]


def exports(module):
    if module is rg:
        return dir(rg)
    if hasattr(module, "__all__"):
        return module.__all__
    return [n for n, x in vars(module).items() if n.isupper() or inspect.getmodule(x) is module]


@functools.cache
def namespaces():
    """By namespace, its exports by name."""
    modules = {"rg": rg} | {f"rg.{n}": x for n in dir(rg) if inspect.ismodule(x := getattr(rg, n))}
    return {
        path: (
            module,
            {n: getattr(module, n) for n in sorted(public(exports(module)), key=str.lower)},
        )
        for path, module in (modules | {"regretgym.files": regretgym.files}).items()
    }


def classes_in(annotation):
    if parts := typing.get_args(annotation):
        return [cls for part in parts for cls in classes_in(part)]
    return [annotation] if inspect.isclass(annotation) and ours(annotation) else []


@functools.cache
def homes():
    """Each class's and function's page and name. One with several names lives under the first."""
    found = {}
    for path, (_, named) in namespaces().items():
        for name, thing in named.items():
            if callable(thing):
                found.setdefault(thing, (path, name))
    returned = [*map(pkgutil.resolve_name, UNANNOTATED)]
    for function in filter(inspect.isfunction, found):
        returned += classes_in(function.__annotations__.get("return"))
    for cls in returned:
        if cls not in found:
            found[cls] = "returned", cls.__name__
            returned += [
                x for each in inspect.get_annotations(cls).values() for x in classes_in(each)
            ]
    for cls in [*filter(inspect.isclass, found)]:
        for base in filter(ours, ancestors(cls)):
            found.setdefault(base, ("bases", base.__name__))
    return found


def anchor(thing):
    """Classes that no namespace exports go by their module, as their names can repeat."""
    page, name = homes()[thing]
    return f"{thing.__module__ if page in UNEXPORTED else page}.{name}"


def link(thing):
    if thing not in homes():
        library = thing.__module__.partition(".")[0]
        return f"`{thing.__name__}`" + f" of `{library}`" * (library != "builtins")
    page, name = homes()[thing]
    return f"[`{name if page in UNEXPORTED else anchor(thing)}`]({page}.md#{anchor(thing)})"


def signature(name, function, method=False):
    """The call, without the annotations: the text says more exactly what each argument takes."""
    parameters = [*inspect.signature(function).parameters.values()][method:]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    call = re.sub(r"<function (\S+) at \w+>", r"\1", f"{name}{bare}")
    return f"```python {{.signature}}\n{call}\n```"


def described(thing):
    prose, options = prose_and_options(thing)
    return [prose, options_table(thing, options)] if options else [prose]


def has_docstring(thing):
    """Whether someone wrote one. A dataclass makes up its own, and a partial borrows one."""
    doc = thing.__doc__
    return bool(doc) and not re.match(r"partial\(func|\w+\(.*\)$", doc)


def methods(cls):
    """The methods and properties that a class introduces, or describes anew."""
    own = {n: getattr(cls, n) for n in public(vars(cls)) if hasattr(vars(cls)[n], "__get__")}
    inherited = {
        name for base in filter(ours, cls.__mro__[1:]) for name in (*vars(base), *attributes(base))
    }
    return {
        name: each for name, each in own.items() if has_docstring(each) or name not in inherited
    }


@functools.cache
def attributes(cls):
    """The names that a class's source assigns, each with the comment on its line."""
    source = textwrap.dedent(inspect.getsource(cls))
    lines, definition = source.splitlines(), ast.parse(source).body[0]
    plain = [each for each in definition.body if isinstance(each, ast.Assign | ast.AnnAssign)]
    stored = [(x.id, x) for each in plain for x in ast.walk(each) if isinstance(x, ast.Name)]
    for node in ast.walk(definition):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "self":
            stored.append((node.attr, node))
    found = {}
    for name, node in stored:
        if isinstance(node.ctx, ast.Store) and not name.startswith("_"):
            comment = lines[node.lineno - 1].partition("  # ")[2]
            found.setdefault(name, "" if comment.startswith(("type:", "noqa")) else comment)
    return found


def method_text(cls, name):
    """Its docstring's parts, or else whose interface it follows. Empty if it is undocumented."""
    if has_docstring(member := getattr(cls, name)):
        return described(member)
    if name in HOOKS:
        return [HOOKS[name]]
    return [f"As in {link(base)}." for base in cls.__mro__[1:] if name in vars(base)][-1:]


def class_parts(cls):
    bases = [*filter(ours, ancestors(cls)), *[x for x in ancestors(cls) if not ours(x)][:1]]
    parts = [f"Inherits from {', '.join(map(link, bases))}."] * bool(bases)
    told = {name for base in filter(ours, cls.__mro__[1:]) for name in attributes(base)}
    options = {name for names in prose_and_options(cls)[1] for name in names.split(", ")}
    if homes()[cls][0] not in UNEXPORTED and dataclasses.is_dataclass(cls):
        options |= {n for n in inspect.signature(cls).parameters if not attributes(cls).get(n)}
    fields = {n: text for n, text in attributes(cls).items() if n not in told | options}
    if rows := [[f"`{name}`", text] for name, text in fields.items() if text]:
        parts.append(table(["Attribute", "Meaning"], rows))
    if rest := [f"`{name}`" for name, text in fields.items() if not text]:
        parts.append(f"{'Other attributes' if rows else 'Attributes'}: {', '.join(rest)}.")
    for name, member in methods(cls).items():
        parts.append(f"#### `{cls.__name__}.{name}` {{#{anchor(cls)}.{name}}}")
        if callable(member):
            parts.append(signature(name, member, inspect.isfunction(vars(cls)[name])))
        parts += method_text(cls, name)
    return parts


def entry(page, name, thing):
    if inspect.ismodule(thing):
        return []
    at_home = callable(thing) and homes()[thing] == (page, name)
    parts = [f"## `{name}` {{#{anchor(thing) if at_home else f'{page}.{name}'}}}"]
    if not callable(thing):
        keys = isinstance(thing, dict) and ", ".join(f"`{key!r}`" for key in thing)
        return [*parts, f"A dict with the keys {keys}." if keys else f"It is `{thing!r}`."]
    if not at_home:
        return [*parts, f"The same as {link(thing)}."]
    is_class = inspect.isclass(thing)
    if page not in UNEXPORTED and not (is_class and issubclass(thing, Exception)):
        parts.append(signature(anchor(thing), thing))
    parts += described(thing)
    if is_class:
        return parts + class_parts(thing)
    returned = classes_in(thing.__annotations__.get("return"))
    return parts + [f"Returns {link(cls)}." for cls in returned]


def pages():
    """The Markdown of each page, by its name."""
    found = {}
    for page, (module, named) in namespaces().items():
        found[page] = [f"# {page}", inspect.getdoc(module)]
        if inner := [(n, x) for n, x in named.items() if inspect.ismodule(x)]:
            rows = [[f"[`rg.{n}`](rg.{n}.md)", x.__doc__.partition("\n")[0]] for n, x in inner]
            found[page].append(table(["Namespace", "What it holds"], rows))
        for name, thing in named.items():
            found[page] += entry(page, name, thing)
    for page, (title, text) in UNEXPORTED.items():
        found[page] = [f"# {title}", text]
        here = [cls for cls, (home, _) in homes().items() if home == page]
        for cls in sorted(here, key=lambda cls: cls.__name__):
            found[page] += entry(page, cls.__name__, cls)
    return {page: "\n\n".join(parts) + "\n" for page, parts in found.items()}
