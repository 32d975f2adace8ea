"""Imports point only downward, and the public names are all there."""

import ast
import collections
import graphlib
from pathlib import Path

import pytest

import kcomplex as kc

PACKAGE = Path(kc.__file__).parent
LAYERS = [
    {"runtime"},
    {"data"},
    {"io"},
    {"coding"},
    {"numerics"},
    {"compressors"},
    {"model"},
    {"witness"},
    {"bounds"},
    {"structure"},
    {"selection"},
    {"families"},
    {"denoising", "similarity"},
    {"studies"},
    {"plots", "estimators"},
    {"cli"},
]
HEIGHTS = {name: height for height, layer in enumerate(LAYERS) for name in layer}


def imports(node, function=""):
    """Each imported part of the package, with the function that imports it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            assert not getattr(child, "level", 0)
            prefix = f"{child.module}." if isinstance(child, ast.ImportFrom) else ""
            for parts in ((prefix + alias.name).split(".") for alias in child.names):
                if parts[0] == "kcomplex" and parts[1:]:
                    yield parts[1], function
        yield from imports(child, child.name if isinstance(child, ast.FunctionDef) else function)


def test_imports_point_only_downward():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {part}"
        for path in PACKAGE.glob("*/**/*.py")
        for part, function in imports(ast.parse(path.read_text("utf-8")))
        if HEIGHTS[part] > HEIGHTS[path.relative_to(PACKAGE).parts[0]]
        and not (part == "plots" and function.startswith("plot"))
    ]
    assert upward == []


def modules():
    for path in PACKAGE.glob("*/**/*.py"):
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        yield name, ast.parse(path.read_text("utf-8"))


def test_no_modules_import_each_other_but_a_result_and_its_plot():
    graph = {
        name: {
            module
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom)
            and not (node.module.startswith("kcomplex.plots") and ".plots" not in name)
            for module in (node.module, *(f"{node.module}.{each.name}" for each in node.names))
        }
        for name, tree in modules()
    }
    graphlib.TopologicalSorter(graph).prepare()


def test_no_class_name_means_two_things():
    names = collections.Counter(
        node.name.lstrip("_")
        for _, tree in modules()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("name", kc.__all__)
def test_each_public_name_is_documented_and_shadows_no_module(name):
    assert getattr(kc, name).__doc__
    assert name in (PACKAGE.parent / "docs" / "reference.md").read_text("utf-8")
    assert not (PACKAGE / name).exists()
