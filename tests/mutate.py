"""Breaks the code that can change a decision, one edit at a time, and prints the edits that no test notices.

    python tests/mutate.py                          all such code, which takes hours
    python tests/mutate.py decide/rules.py replay   these files and folders of the package

The quick tests run once, to learn which of them reach each line. Each mutant is then put in place in a forked
copy of this process, and meets the tests that reach it. No file is changed, so a test that starts the product
as a command cannot notice a mutant. A survivor needs a test, unless it changes no decision.

Against slow tests a mutant may outlast its time, which is no verdict. Name a few files with --tests, and try
what is left against others with --again. Lines of a coroutine may wrongly read "not reached".
"""

import argparse
import ast
import functools
import gc
import multiprocessing
import os
import signal
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType

import coverage
import pytest
from _pytest.runner import runtestprotocol

PACKAGE = Path(__file__).resolve().parents[1] / "src" / "oloproof_action"
DECIDING = "pipeline.py records infer decide gather change replay failures evidence/receipts.py"
DECIDING += " github/ledger.py github/approval_rules.py github/rerun_rules.py"

OPERATORS = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
}
NAMES = {"min": "max", "max": "min", "any": "all", "all": "any"}
LONGEST_WAIT_S = 90
FORK = multiprocessing.get_context("fork")


@dataclass(frozen=True)
class Mutant:
    path: Path
    function: ast.FunctionDef
    line: int  # on which its statement begins
    node: ast.AST
    replacement: ast.AST

    @property
    def name(self):
        before, after = ast.unparse(self.node), ast.unparse(self.replacement)
        return f"{self.path.relative_to(PACKAGE)} {self.function.name}: {before}  →  {after}"

    @property
    def first_line(self):
        return min(node.lineno for node in [self.function, *self.function.decorator_list])

    def put_in_place(self, module, functions):
        """Give the live function the mutant's code. This spoils `module`, so only a fork may call it."""
        Replacer(self.node, self.replacement).visit(module)
        code = compile(ast.fix_missing_locations(module), str(self.path), "exec")
        mutated = next(each for each in codes_in(code) if place_of(each) == self.place)
        for function in functions[self.place]:
            function.__code__ = mutated

    @property
    def place(self):
        return str(self.path), self.function.name, self.first_line


class Replacer(ast.NodeTransformer):
    def __init__(self, node, replacement):
        self.node = node
        self.replacement = ast.copy_location(replacement, node)

    def visit(self, node):
        return self.replacement if node is self.node else self.generic_visit(node)


def codes_in(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from codes_in(constant)


def place_of(code):
    return code.co_filename, code.co_name, code.co_firstlineno


def edits_of(node):
    """Yield each part of a node that can be broken, with what would stand in its place."""
    match node:
        case ast.If(test) | ast.IfExp(test):
            yield test, ast.Constant(False)
        case ast.comprehension(ifs=[test]):
            yield test, ast.Constant(True)
        case ast.BoolOp(operator, values):
            for left_out in values:
                rest = [value for value in values if value is not left_out]
                yield node, ast.BoolOp(operator, rest) if len(rest) > 1 else rest[0]
        case ast.Compare(left, [operator], right) if type(operator) in OPERATORS:
            yield node, ast.Compare(left, [OPERATORS[type(operator)]()], right)
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            yield node, ast.BinOp(left, OPERATORS[type(operator)](), right)
        case ast.Call(ast.Name(name) as called) if name in NAMES:
            yield called, ast.Name(NAMES[name], ast.Load())
        case ast.Constant(bool(value)):
            yield node, ast.Constant(not value)
        case ast.Expr(ast.Call()) | ast.AugAssign() if "super()" not in ast.unparse(node):  # a closure
            yield node, ast.Pass()


def mutants_in(path, module):
    members = [member for each in module.body if isinstance(each, ast.ClassDef) for member in each.body]
    for function in [*module.body, *members]:
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            for statement in function.body:
                yield from mutants_under(statement, statement.lineno, path, function)


def mutants_under(node, line, path, function):
    if isinstance(node, ast.Assert):
        return
    if isinstance(node, ast.stmt):
        line = node.lineno
    for part, replacement in edits_of(node):
        yield Mutant(path, function, line, part, replacement)
    for child in ast.iter_child_nodes(node):
        yield from mutants_under(child, line, path, function)


def passes(test, next_test):
    return not any(report.failed for report in runtestprotocol(test, log=False, nextitem=next_test))


def in_a_fork(work, seconds=None):
    """Return what the work returns in a copy of this process, or None if it dies or runs out of time."""
    receiver, sender = FORK.Pipe(duplex=False)

    def run():
        os.setsid()
        sender.send(work())

    child = FORK.Process(target=run)
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else None
    except EOFError:
        return None
    finally:
        os.killpg(child.pid, signal.SIGKILL)
        child.join()


class Mutation:
    """A pytest plugin that runs the collected tests against mutants."""

    def __init__(self, paths, patience, earlier):
        self.earlier = earlier  # the names of the mutants to try, if not all
        self.paths = paths
        self.patience = patience
        self.outcomes = Counter()
        self.kills = Counter()  # by a function or a file, and a test

    def pytest_runtestloop(self, session):
        self.tests = session.items
        session.config._tmp_path_factory.getbasetemp()  # one for all the forks, which pytest then removes
        modules = {path: ast.parse(path.read_text()) for path in self.paths}
        for path in self.paths:
            __import__(
                ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
            )
        self.functions = defaultdict(list)
        for each in gc.get_objects():
            if type(each) is FunctionType:
                self.functions[place_of(each.__code__)].append(each)
        self.seconds, reaching, loaded = in_a_fork(self.survey)
        for name in loaded:  # once, and not in every fork
            with suppress(ImportError):
                __import__(name)
        gc.freeze()
        for path, module in modules.items():
            for mutant in mutants_in(path, module):
                if self.earlier and mutant.name not in self.earlier:
                    continue
                lines = range(mutant.line, mutant.node.end_lineno + 1)
                tests = {test for line in lines for test in reaching[path].get(line, ()) if test}
                outcome = self.outcome(mutant, module, map(int, tests))
                self.outcomes[outcome] += 1
                if outcome != "killed":
                    print(f"{outcome}, line {mutant.node.lineno}: {mutant.name}", flush=True)
        print(dict(self.outcomes))
        return True

    def survey(self):
        """Return the time of each test that passes, the tests that reach each line, and the modules used."""
        caches = [each for each in gc.get_objects() if type(each) is type(functools.cache(len))]
        meter = coverage.Coverage(data_file=None, config_file=False, include=map(str, self.paths))
        seconds = {}
        meter.start()
        for number, (test, next_test) in enumerate(zip(self.tests, [*self.tests[1:], None], strict=True)):
            for cache in caches:
                cache.cache_clear()
            meter.switch_context(str(number))
            started = time.process_time()
            if passes(test, next_test):
                seconds[number] = time.process_time() - started
        meter.stop()
        reaching = {path: meter.get_data().contexts_by_lineno(str(path)) for path in self.paths}
        return seconds, reaching, list(sys.modules)

    def outcome(self, mutant, module, reaching):
        numbers = self.likeliest_first(mutant, reaching)
        if not numbers:
            return "not reached"

        longest = max(self.seconds[number] for number in numbers)
        next_tests = [*(self.tests[number] for number in numbers[1:]), None]

        def first_to_fail():
            mutant.put_in_place(module, self.functions)
            started = time.process_time()
            signal.setitimer(
                signal.ITIMER_PROF, self.patience + 2 * longest + 1
            )  # which ends an endless loop
            for number, next_test in zip(numbers, next_tests, strict=True):
                if not passes(self.tests[number], next_test):
                    return "killed", number
                if time.process_time() - started > self.patience:
                    return "outlasted", None
            return "survived", None

        outcome, killer = in_a_fork(first_to_fail, LONGEST_WAIT_S) or ("hung", None)
        self.kills[mutant.function, killer] += 1
        self.kills[mutant.path, killer] += 1
        return outcome

    def likeliest_first(self, mutant, reaching):
        """Put first the tests that killed mutants nearby, and then the quick ones of the same name."""

        def rank(number):
            is_own = mutant.path.stem in self.tests[number].path.stem
            seconds = self.seconds[number] / (30 if is_own else 1)
            return -self.kills[mutant.function, number], -self.kills[mutant.path, number], seconds

        return sorted((number for number in reaching if number in self.seconds), key=rank)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("code", nargs="*", default=DECIDING.split())
    parser.add_argument("--tests", nargs="+", default=["tests"], help="what to hand pytest")
    parser.add_argument(
        "--patience", type=float, default=10, help="the CPU seconds that a mutant may outlast"
    )
    parser.add_argument("--again", type=Path, help="try only the mutants that this earlier output names")
    options = parser.parse_args()
    earlier = options.again.read_text().splitlines() if options.again else []
    names = {line.partition(": ")[2] for line in earlier}
    paths = []
    for name in options.code:
        paths += [PACKAGE / name] if name.endswith(".py") else sorted((PACKAGE / name).glob("*.py"))
    arguments = ["--quiet", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", *options.tests]
    return pytest.main(arguments, plugins=[Mutation(paths, options.patience, names)])


if __name__ == "__main__":
    sys.exit(main())
