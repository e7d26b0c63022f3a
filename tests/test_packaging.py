"""An install holds only what pyproject.toml lists, and an editable one hides what it leaves out."""

import tomllib
from fnmatch import fnmatch

from stand_ins import REPOSITORY

SETTINGS = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["setuptools"]
BUILT = (".pyc", ".so", ".pyd")


def source_files():
    """Each file's package and name."""
    for package, folder in SETTINGS["package-dir"].items():
        for path in (REPOSITORY / folder).rglob("[!.]*"):
            if path.is_file() and path.suffix not in BUILT:
                yield ".".join([package, *path.parent.relative_to(REPOSITORY / folder).parts]), path.name


def test_every_package_is_listed():
    assert sorted({package for package, _ in source_files()}) == sorted(SETTINGS["packages"])


def test_every_file_is_a_module_or_listed_data():
    def is_listed(package, name):
        return any(fnmatch(name, pattern) for pattern in ["*.py", *SETTINGS["package-data"].get(package, [])])

    assert [file for file in source_files() if not is_listed(*file)] == []
