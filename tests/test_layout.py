import ast
from pathlib import Path

import pytest

import metapick

SOURCE = Path(metapick.__file__).parent
LAYERS = [
    ["errors", "estimator"],
    ["data", "metrics"],
    ["learners"],
    ["metafeatures"],
    ["ranking"],
    ["trials"],
    ["knowledge"],
    ["search", "stream"],
    ["loading", "report"],
    ["cli"],
]
LEVEL = {package: level for level, packages in enumerate(LAYERS) for package in packages}


def imported_packages(node):
    """All but those that a notebook's display imports."""
    if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("metapick."):
        yield node.module.split(".")[1]
    elif not (isinstance(node, ast.FunctionDef) and node.name.startswith("_repr_")):
        for child in ast.iter_child_nodes(node):
            yield from imported_packages(child)


@pytest.mark.parametrize("package", LEVEL)
def test_a_package_imports_only_from_earlier_layers(package):
    files = [*SOURCE.glob(f"{package}.py"), *SOURCE.glob(f"{package}/**/*.py")]
    imported = {name for file in files for name in imported_packages(ast.parse(file.read_text("utf-8")))}
    assert files
    assert {name for name in imported - {package} if LEVEL[name] >= LEVEL[package]} == set()


def test_every_public_name_resolves():
    assert all(getattr(metapick, name).__name__ == name for name in metapick.__all__)
