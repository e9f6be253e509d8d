"""The sentences of the daemon's errors and settings, with {} for each part that varies."""

import ast
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "daat_locus"
# The dashboard never shows what these say.
ELSEWHERE = ("cli/", "server/openai_", "runtime/agent_chat.py", "telegram/", "store/archives.py", "config/okso.py")


def _wordings(node, constants):
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr(parts):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)
        case ast.IfExp(_, first, second):
            yield from (*_wordings(first, constants), *_wordings(second, constants))
        case ast.Name(name) if name in constants:
            yield from _wordings(constants[name], {})


def sentences():
    errors = {node.name for node in ast.parse((SOURCE / "core/errors.py").read_text()).body if hasattr(node, "bases")}
    for path in sorted(SOURCE.rglob("*.py")):
        if path.relative_to(SOURCE).as_posix().startswith(ELSEWHERE):
            continue
        tree = ast.parse(path.read_text())
        constants = {
            getattr(each.targets[0], "id", ""): each.value for each in tree.body if isinstance(each, ast.Assign)
        }
        for node in ast.walk(tree):
            name = getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
            arguments = node.args if name in errors else node.args[1:2] if name == "setting" else []
            for text in (text for argument in arguments for text in _wordings(argument, constants)):
                if any(map(str.isalpha, text)):
                    yield text
