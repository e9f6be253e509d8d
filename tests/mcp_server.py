"""An MCP server over streamable HTTP with a hundred tools, one of which no grammar can hold."""

import sys

from mcp import types
from mcp.server import MCPServer
from pydantic import BaseModel

server = MCPServer("many")


class Tree(BaseModel):
    children: list[Tree]


@server.tool()
def prune(tree: Tree) -> str:
    return "pruned"


@server.tool()
def kiln_temperature(kiln: int, unit: str | None = None) -> str:
    """Read the temperature of a kiln."""
    return f"kiln {kiln}: 950 {unit or 'C'}"


@server.tool()
def kiln_manual() -> types.EmbeddedResource:
    return types.EmbeddedResource(resource=types.TextResourceContents(uri="file:///manual", text="Sweep it weekly."))


def filler(record: str) -> str:
    return record


for number in range(97):
    server.add_tool(filler, f"ledger{number}", description="Look one record up in the archive by its full name. " * 8)

if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
