"""Every tool that a module of this package defines."""

from daat_locus.core.tool import Tool
from daat_locus.tools import calculating, commands, editing, organizing, reading

TOOLS: dict[str, Tool] = {
    value.name: value
    for module in (reading, calculating, editing, organizing, commands)
    for value in vars(module).values()
    if isinstance(value, Tool)
}
