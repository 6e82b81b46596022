"""A function's example, set up on a connection and ready to be varied."""

import re
import tomllib
from pathlib import Path

import pytest

from dmsql.engine import manual
from dmsql.engine.sql import identifier
from dmsql.functions import load_functions

# Where a rule can't apply to a function, `exceptions/<area>.toml` says why:
# a table for the function, and in it the test's name (less `test_`) with the reason.
EXCEPTIONS = {
    name: reasons
    for path in Path(__file__).with_name("exceptions").glob("*.toml")
    for name, reasons in tomllib.loads(path.read_text()).items()
}


def each_function(applies=lambda function: True):
    """Run a test on the `trial` of every function that it applies to."""

    def decorate(test):
        cases = []
        for name, function in sorted(load_functions().items()):
            reason = EXCEPTIONS.get(name, {}).get(test.__name__.removeprefix("test_"))
            if applies(function):
                marks = [pytest.mark.skip(reason=f"{name}: {reason}")] if reason else []
                cases.append(pytest.param(function, id=name, marks=marks))
        return pytest.mark.parametrize("trial", cases, indirect=True)(test)

    return decorate


def takes(name):
    return lambda function: any(parameter.name == name for parameter in function.parameters)


def table_parameters(function):
    """The parameters for which the example names one of its tables."""
    arguments, tables = function.example.arguments, function.example.tables
    return [
        parameter.name
        for parameter in function.parameters
        if "name of a table" in parameter.accepts and arguments.get(parameter.name) in tables
    ]


def strings_in(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        return [text for part in value for text in strings_in(part)]
    return [value] if isinstance(value, str) else []


def replaced(value, change):
    """A nested value with `change` applied to each string in it."""
    if isinstance(value, list | tuple):
        return type(value)(replaced(part, change) for part in value)
    if isinstance(value, dict):
        return {replaced(key, change): replaced(part, change) for key, part in value.items()}
    return change(value) if isinstance(value, str) else value


class Trial:
    def __init__(self, con, function):
        self.con = con
        self.function = function
        self.arguments = dict(function.example.arguments)
        self.parameters = {parameter.name: parameter for parameter in function.parameters}
        for statement in manual.setup_sql(function.example):
            con.execute(statement)

    @property
    def source(self):
        """The table that the function works on."""
        names = table_parameters(self.function)
        return self.arguments["source" if "source" in names else names[0]]

    def sql(self, **changes):
        return manual.call_sql(self.function, {**self.arguments, **changes})

    def run(self, **changes):
        return self.con.execute(self.sql(**changes)).fetchall()

    def columns(self, query=None):
        """Each column's type, by name."""
        described = self.con.execute(f"DESCRIBE {query or self.sql()}").fetchall()
        return {name: kind for name, kind, *_ in described}

    def tables_of(self, parameter):
        return sorted({self.arguments[name] for name in parameter.of if name in self.arguments})

    def named_columns(self, applies=lambda parameter: True):
        """The (table, column) pairs that the example's arguments name."""
        return sorted(
            {
                (table, name)
                for parameter in self.parameters.values()
                if applies(parameter)
                for table in self.tables_of(parameter)
                for name in strings_in(self.arguments.get(parameter.name))
                if name in self.columns(f"FROM {table}")
            }
        )

    def is_mentioned_elsewhere(self, column):
        """Whether SQL text or a struct in some argument depends on the column's name."""
        texts = [
            text
            for name, value in self.arguments.items()
            if not self.parameters[name].of and name not in table_parameters(self.function)
            for text in strings_in(value)
        ]
        return any(re.search(rf"\b{re.escape(column)}\b", text) for text in texts)

    def rewrite(self, table, query):
        """Replace a table by a query, in which `{}` stands for it."""
        name = identifier(table)
        self.con.execute(f"CREATE OR REPLACE TABLE {name} AS {query.replace('{}', name)}")

    def is_stored(self, table):
        return "seal" in self.columns(f"FROM {table}")

    def partitioned_tables(self):
        tables = self.tables_of(self.parameters["partition_by"])
        if any(map(self.is_stored, tables)):
            pytest.skip("a stored table can't be copied into groups; its area tests partitions")
        return tables
