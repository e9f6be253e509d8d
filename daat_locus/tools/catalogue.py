"""Finds every tool that a module of this package defines."""

import importlib
import pkgutil

from daat_locus import tools
from daat_locus.core.tool import Tool

# Their library is slow to import, and they define their tools when a server connects.
NOT_LOADED = ("mcp_client", "mcp_schemas")


def built_in_tools() -> dict[str, Tool]:
    names = [module.name for module in pkgutil.iter_modules(tools.__path__) if module.name not in NOT_LOADED]
    modules = [importlib.import_module(f"{tools.__name__}.{name}") for name in names]
    found = [value for module in modules for value in vars(module).values() if isinstance(value, Tool)]
    # A model reads first of those that it needs most.
    return {
        tool.name: tool
        for tool in sorted(found, key=lambda tool: (tool.group, len(tool.effects), sorted(tool.effects)))
    }
