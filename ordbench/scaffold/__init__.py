"""`ordbench new`: writes a plugin package."""

import importlib.metadata
import importlib.util
import json
import keyword
import re
from pathlib import Path
from urllib.parse import unquote, urlparse

import jinja2

from ordbench.exceptions import UsageError
from ordbench.registry import load_registry

FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "gitignore": ".gitignore",
    "plugin.py": "src/{module}/__init__.py",
    "test_plugin.py": "tests/test_plugin.py",
    "asv.conf.json": "asv.conf.json",
    "asv_install.py": "asv_install.py",
    "benchmarks.py": "benchmarks/methods.py",
}


def write_package(folder: Path) -> str:
    """Write the package, and give the name of its method."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", folder.name):
        raise UsageError(
            f'"{folder.name}" cannot name a package: start with a letter, and use letters, '
            "digits and single hyphens"
        )
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} already exists; choose another name")
    method = re.sub(r"^ordbench[-_]", "", folder.name)
    module = f"ordbench_{method}".replace("-", "_").lower()  # it shadows no other package
    if method in (*load_registry().selectable, "all") or importlib.util.find_spec(module):
        raise UsageError(f'the name "{method}" is taken; choose another')
    title = re.sub(r"[-_]", "", method.title())
    values = {
        "package": module.replace("_", "-"),
        "module": module,
        "method": method,
        "cls": title if title.isidentifier() and not keyword.iskeyword(title) else f"Model{title}",
        "requirement": _where_ordbench_came_from(),
    }
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, keep_trailing_newline=True)
    try:
        for template, target in FILES.items():
            path = folder / target.format(module=module)
            path.parent.mkdir(parents=True, exist_ok=True)
            text = environment.get_template(f"{template}.jinja").render(values)
            path.write_text(text, encoding="utf-8")
        (folder / "benchmarks" / "__init__.py").touch()
    except OSError as error:
        raise UsageError(f"cannot write {folder}: {error.strerror}") from error
    return method


def _where_ordbench_came_from() -> str:
    """Give what asv should hand to pip, so that its environments get this same ordbench."""
    distribution = importlib.metadata.distribution("ordbench")
    direct = json.loads(distribution.read_text("direct_url.json") or "{}")
    if "vcs_info" in direct:
        return f"git+{direct['url']}@{direct['vcs_info']['commit_id']}"
    if direct.get("url", "").startswith("file:"):
        return unquote(urlparse(direct["url"]).path)
    return direct.get("url", "ordbench")
