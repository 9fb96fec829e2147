"""Reads workflow bodies for what would differ on replay, and names the replacement.

It looks at the source of a body and of the plain functions in the same file that the body calls. It can miss
a mistake; a line that it flags wrongly is let through with the comment `# durable: ok`.
"""

from __future__ import annotations

import ast
import builtins
import fnmatch
import functools
import linecache
import re
import typing
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

from durable_cli.authoring.steps import Step
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.callables import source_of
from durable_cli.model.errors import ChildError, FatalError, GatherError, StepError
from durable_cli.model.problems import DurableError, InputError
from durable_cli.model.times import to_millis

_ALLOWED = "durable: ok"
_IN_A_STEP = "do this in a step"
# What is wrong, its replacement, and the calls to which that applies.
_CALLS = [
    (
        "reads the clock",
        "use ctx.now()",
        "time.time* time.monotonic* time.perf_counter* datetime.*.*now datetime.*.today",
    ),
    ("blocks every run, and is not durable", "use await ctx.sleep(...)", "time.sleep"),
    ("is random", "use ctx.uuid()", "uuid.uuid[1467]"),
    ("is random", "use ctx.random", "random.[a-z]* random.SystemRandom numpy.random.*"),
    ("is random", _IN_A_STEP, "secrets.token_* secrets.choice secrets.rand* os.urandom"),
    ("differs between processes", "use hashlib, or a value from the input", "hash id os.getpid"),
    ("reads the environment", _IN_A_STEP, "os.getenv os.environ.get os.getcwd"),
    (
        "does I/O",
        _IN_A_STEP,
        "open input io.open os.system os.popen os.listdir os.scandir os.walk os.remove os.unlink os.rename "
        "os.mkdir os.makedirs os.stat os.path.exists os.path.is* glob.* shutil.* tempfile.* subprocess.* socket.* "
        "sqlite3.connect smtplib.* urllib.request.* requests.* httpx.* aiohttp.* boto3.* psycopg*.connect "
        "asyncpg.* redis.* *.read_text *.read_bytes *.write_text *.write_bytes *.iterdir",
    ),
    (
        "leaves the run's own loop",
        _IN_A_STEP,
        "asyncio.to_thread asyncio.open_connection asyncio.create_subprocess_* threading.Thread concurrent.futures.*",
    ),
]
_AWAITABLE = re.compile(
    r"(\w*ctx)\.(step|sleep|sleep_until|all|all_settled|child|start_child|wait_for_\w+|continue_as_new)\("
)
_WAIT = re.compile(r"\w*ctx\.(sleep|wait_for_\w+)")
# What each way of running a step or a child raises, apart from a FatalError.
_RAISED: dict[str, type[Exception] | None] = {
    "step": StepError,
    "child": ChildError,
    "all": GatherError,
    "all_settled": None,
}
# Calls and syntax that stand beside a step, and what they can raise themselves.
_HARMLESS = re.compile(
    r"\w*ctx\.(log\.\w+|set_state|now|uuid|sleep|patched)|asyncio\.gather|len|str|.*\.append"
)
_RAISED_BY_SYNTAX: dict[type[ast.AST], tuple[type[BaseException], ...]] = {
    ast.Subscript: (LookupError,),
    ast.Attribute: (AttributeError,),
    ast.BinOp: (ArithmeticError,),
    ast.AugAssign: (ArithmeticError,),
    ast.Assert: (AssertionError,),
    ast.Raise: (BaseException,),
    ast.With: (BaseException,),
    ast.AsyncWith: (BaseException,),
    ast.AsyncFor: (BaseException,),
}
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Mistake(NamedTuple):
    workflow: str
    location: str
    problem: str
    replacement: str


def find_mistakes(workflow: Workflow[Any, Any]) -> list[Mistake]:
    function = source_of(workflow.function)
    code = function.__code__
    source = None if workflow.is_job or workflow.is_task else _source(code.co_filename)
    body = source and source.function_at(code.co_firstlineno)
    if not source or not body:
        return []
    reader = _Reader(source, function.__globals__, workflow.body_codec.hint)
    found = {
        (node.lineno, problem, replacement)
        for node, problem, replacement in reader.read(body, is_body=True)
        if _ALLOWED not in linecache.getline(code.co_filename, node.lineno)
    }
    return [Mistake(workflow.name, f"{code.co_filename}:{line}", *rest) for line, *rest in sorted(found)]


class _Source:
    def __init__(self, tree: ast.Module) -> None:
        self._functions = [node for node in ast.walk(tree) if isinstance(node, _Function)]
        self.helpers = {
            node.name: node for node in tree.body if isinstance(node, _Function) and not node.decorator_list
        }
        self.imports: dict[str, str] = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                self.imports |= {alias.asname: alias.name for alias in node.names if alias.asname}
                self.imports |= {
                    (top := alias.name.split(".")[0]): top for alias in node.names if not alias.asname
                }
            elif isinstance(node, ast.ImportFrom):
                self.imports |= {
                    alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names
                }

    def function_at(self, line: int) -> _Function | None:
        return next(
            (each for each in self._functions if [*each.decorator_list, each][0].lineno == line), None
        )


@functools.cache
def _source(filename: str) -> _Source | None:
    text = "".join(linecache.getlines(filename))
    return _Source(ast.parse(text)) if text else None


class _Reader:
    def __init__(self, source: _Source, scope: dict[str, Any], input_hint: Any) -> None:
        self._source = source
        self._scope = scope
        self._input_hint = input_hint
        self._seen: set[_Function] = set()

    def read(self, function: _Function, *, is_body: bool = False) -> Iterator[tuple[ast.expr, str, str]]:
        self._seen.add(function)
        nodes = [node for statement in function.body for node in _own_nodes(statement)]
        parameters = [each.arg for each in function.args.posonlyargs + function.args.args]
        local = {
            *parameters,
            *(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)),
        }
        sets = _set_paths(parameters[1], self._input_hint) if is_body and len(parameters) > 1 else set()
        for node in nodes:
            if isinstance(node, ast.Assign):
                names = set(map(ast.unparse, node.targets))
                sets = sets | names if _is_set(node.value, sets) else sets - names
            elif (isinstance(node, ast.For) and _is_set(node.iter, sets)) or (
                isinstance(node, ast.comprehension)
                and _is_set(node.iter, sets)
                and not _is_order_free(node, nodes)
            ):
                yield (
                    node.iter,
                    "loops over a set, whose order differs between processes",
                    "loop over sorted(...)",
                )
            elif (
                isinstance(node, ast.Expr)
                and (call := _AWAITABLE.match(ast.unparse(node)))
                and call[1] in parameters
            ):
                yield node.value, f"{call[0]}...) is never awaited", "put await before it"
            elif isinstance(node, ast.Subscript) and self._full_name(node.value, local) == "os.environ":
                yield node, "os.environ reads the environment", _IN_A_STEP
            elif isinstance(node, ast.Call):
                yield from self._read_call(node, local)
                yield from _wrong_durations(node)
            elif isinstance(node, ast.Try | ast.TryStar):
                yield from self._read_try(node, local)

    def _read_try(self, block: ast.Try | ast.TryStar, local: set[str]) -> Iterator[tuple[ast.expr, str, str]]:
        """A step's own exception is not kept, so a handler for its class waits in vain."""
        nodes = [node for statement in block.body for node in _own_nodes(statement)]
        calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
        methods = {
            call: m[1] for call in calls if (m := re.fullmatch(r"\w*ctx\.(\w+)", call)) and m[1] in _RAISED
        }
        if not methods or any(isinstance(n, ast.Await) and not isinstance(n.value, ast.Call) for n in nodes):
            return
        raised = [kind for method in methods.values() if (kind := _RAISED[method])]
        possible = [*raised, *(kind for node in nodes for kind in _RAISED_BY_SYNTAX.get(type(node), ()))]
        has_other_calls = any(call not in methods and not _HARMLESS.fullmatch(call) for call in calls)
        for handler in block.handlers:
            written = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
            for name in filter(None, written):
                kind = self._value_of(ast.unparse(name), local)
                if isinstance(kind, type) and not _may_match(kind, possible, has_other_calls):
                    instead = (raised or [StepError])[0].__name__
                    yield (
                        name,
                        f"`except {ast.unparse(name)}` never matches, because a step's own exception is not kept",
                        f"catch {instead}, or raise a subclass of FatalError in the step",
                    )

    def _value_of(self, written: str, local: set[str]) -> Any:
        root, *attributes = written.split(".")
        value = None if root in local else self._scope.get(root, vars(builtins).get(root))
        for attribute in attributes:
            value = vars(value).get(attribute) if issubclass(type(value), ModuleType | type) else None
        return value

    def _read_call(self, call: ast.Call, local: set[str]) -> Iterator[tuple[ast.expr, str, str]]:
        written, name = ast.unparse(call.func), self._full_name(call.func, local)
        if issubclass(type(self._value_of(written, local)), Step):
            yield call, f"step {written} is called directly", f"use await ctx.step({written}, ...)"
        elif written not in local and (helper := self._source.helpers.get(written)):
            yield from () if helper in self._seen else self.read(helper)
        else:
            for problem, replacement, patterns in _CALLS:
                if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns.split()):
                    yield call, f"{written}() {problem}", replacement
                    break

    def _full_name(self, node: ast.expr, local: set[str]) -> str:
        """The dotted name with its import resolved. `?` stands for an object that cannot be known."""
        if isinstance(node, ast.Attribute):
            return f"{self._full_name(node.value, local)}.{node.attr}"
        if not isinstance(node, ast.Name) or node.id in local:
            return "?"
        return self._source.imports.get(node.id, "?" if node.id in self._scope else node.id)


def _wrong_durations(call: ast.Call) -> Iterator[tuple[ast.expr, str, str]]:
    """Or a run would find out only when it got there, and then fail and undo its steps."""
    if not (wait := _WAIT.fullmatch(ast.unparse(call.func))):
        return
    given = [each.value for each in call.keywords if each.arg in ("duration", "timeout")]
    for node in given + call.args[:1] * (wait[1] == "sleep"):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            try:
                to_millis(node.value)
            except InputError as error:
                yield node, error.message, error.hint


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """In source order, leaving out the steps that are defined within a body."""
    if isinstance(node, _Function) and any("step" in ast.unparse(each) for each in node.decorator_list):
        return
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _own_nodes(child)


def _may_match(kind: type, possible: list[type[BaseException]], has_other_calls: bool) -> bool:
    # Cancels, our own refusals and a call with the wrong arguments can come from any step.
    if (
        not issubclass(kind, Exception)
        or issubclass(kind, DurableError)
        or kind is TypeError
        or _is_fatal(kind)
    ):
        return True
    # A body does no I/O, so another call in it cannot raise an OSError, unless that is a wait's time-out.
    if has_other_calls and (not issubclass(kind, OSError) or issubclass(TimeoutError, kind)):
        return True
    return any(issubclass(kind, each) or issubclass(each, kind) for each in possible)


def _is_fatal(kind: type) -> bool:
    """Whether some FatalError is of this kind."""
    return issubclass(kind, FatalError) or any(map(_is_fatal, type.__subclasses__(kind)))


def _is_set(node: ast.expr, known: set[str]) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_set(node.left, known)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        keeps_order = node.func.id in ("list", "tuple", "enumerate") and bool(node.args)
        return node.func.id in ("set", "frozenset") or (keeps_order and _is_set(node.args[0], known))
    return isinstance(node, ast.Set | ast.SetComp) or ast.unparse(node) in known


def _is_order_free(loop: ast.comprehension, nodes: list[ast.AST]) -> bool:
    """Whether the comprehension makes a set, or feeds something that ignores order."""
    reducers = ("sorted", "set", "frozenset", "sum", "min", "max", "any", "all", "len")
    fed = [n.args[0] for n in nodes if isinstance(n, ast.Call) and n.args and ast.unparse(n.func) in reducers]
    return any(
        loop in getattr(n, "generators", ())
        for n in [*fed, *(n for n in nodes if isinstance(n, ast.SetComp))]
    )


def _set_paths(name: str, hint: Any) -> set[str]:
    """The input, or those of its fields, that are sets."""
    fields = {f"{name}.{field}": each.annotation for field, each in getattr(hint, "model_fields", {}).items()}
    fields |= {
        f"{name}.{field}": each.type for field, each in getattr(hint, "__dataclass_fields__", {}).items()
    }
    return {
        path
        for path, each in {name: hint, **fields}.items()
        if (typing.get_origin(each) or each) in (set, frozenset)
    }
