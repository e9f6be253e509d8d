"""How a model's move is written, constrained and read back.

A local model writes calls or a code block under a grammar, which takes half the tokens of JSON. A remote one uses
its native tool calls.
"""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from daat_locus.agent.options import Options
from daat_locus.core.errors import Invalid
from daat_locus.core.events import Ending
from daat_locus.core.model import Finished, Function, FunctionCall, Message, Model, Request, Schema, object_schema
from daat_locus.core.plan import Step
from daat_locus.core.tool import READ_ONLY, Tool
from daat_locus.search.index import pieces

DONE, THOUGHT = "Done.", "Thought: "
OPENINGS: dict[Ending, str] = {"answer": "Answer:", "ask": "Ask:", "decline": "Decline:"}
OWN_NAME = re.compile(r"(?i)^daat-locus: ")
LONG_TEXT = r'"""([^"]|"[^"]|""[^"])*"{3,5}'
TERMINALS = {"string": "STRING", "integer": "INTEGER", "boolean": '("true" | "false")'}
LEXEMES = rf"""
STRING: /"([^"\\\x00-\x1f]|\\["\\nt])*"/ | /{LONG_TEXT}/
INTEGER: /-?(0|[1-9][0-9]{{0,11}})/
TEXT: / (.|\n)+/
LINE: / [^\n]{{1,400}}\n?\n?/
THOUGHT: /{THOUGHT}[^\n]{{1,600}}\n\n?/
code[lazy]: /(.|\n)+\n``/
"""
WAYS_OUT = {
    "ask": "End your turn with a question, when the request could mean different things or lacks something you need.",
    "decline": "End your turn by saying that you cannot do this, and why.",
}


@dataclass(frozen=True)
class Move:
    """Some calls, or else an ending."""

    steps: list[Step] = field(default_factory=list)
    ending: Ending | None = None
    text: str = ""
    thought: str = ""


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def signature(tool: Tool) -> str:
    if tool.fence and len(tool.parameters) == 1:
        return f"```{tool.fence} block"
    names = (
        name if name in tool.required else f"{name}={_json(each['default'])}" for name, each in tool.parameters.items()
    )
    return f"```{tool.fence} block, or " * bool(tool.fence) + f"{tool.name}({', '.join(names)})"


class Written:
    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self._tools = tools

    def exchange(self, move: Move, results: Sequence[str], number: int, reminder: str = "") -> list[Message]:
        said = Message("assistant", self.write(move))
        heard = "Result:\n" + "\n\n".join([*results, *[f"Request: {reminder}"] * bool(reminder)])
        return [said, Message("user", heard)] if move.steps else [said]

    def write(self, move: Move) -> str:
        thought = f"{THOUGHT}{move.thought}\n" * bool(move.thought)
        if move.ending:
            return thought + (f"{OPENINGS[move.ending]} {move.text}" if move.text else DONE)
        return thought + "\n".join(self._write_call(step, len(move.steps) == 1) for step in move.steps)

    def read(self, text: str, finished: Finished | None = None) -> Move:
        if text.startswith(THOUGHT):
            thought, _, rest = text.removeprefix(THOUGHT).partition("\n")
            return replace(self.read(rest.lstrip("\n"), finished), thought=thought)
        for ending, opening in OPENINGS.items():
            if text.startswith(opening) or text == DONE:
                said = text[len(opening) :].strip()
                # Barred from one ending, a model writes it after the opening of another.
                return (
                    self.read(said)
                    if said.startswith(("Ask:", "Decline:"))
                    else Move(ending=ending, text=OWN_NAME.sub("", said))
                )
        if finished and finished.reason != "stop":
            return Move()
        text = text.rstrip("\n")
        if block := re.fullmatch(r"```(\w+)\n(.*)\n```", text, re.DOTALL):
            tool = next(tool for tool in self._tools.values() if tool.fence == block[1])
            return Move(self._calls_in(block[2]) or [Step(tool=tool.name, args={tool.required[0]: block[2]})])
        steps, position = [], 0
        while position < len(text):
            step, position = self._read_call(text, position)
            steps.append(step)
        return Move(steps)

    def spoken(self, text: str) -> str:
        """The part of an unfinished move that is an answer."""
        return text.removeprefix(OPENINGS["answer"]).lstrip() if text.startswith(OPENINGS["answer"]) else ""

    def constrain(self, request: Request, options: Options) -> Request:
        tools = options.tools
        called = [tool for tool in tools if not tool.fence or len(tool.parameters) > 1]
        calls = [self._call_rule(tool, options) for tool in called]
        changes = [
            rule for tool, rule in zip(called, calls, strict=True) if not tool.fence and not tool.effects <= READ_ONLY
        ]
        # A model's last token often holds a line end too. Refused that, it would break the fence or add a call.
        further = f' ("\\n" change)~0..{options.most_calls - 1}' * bool(changes and options.most_calls > 1)
        # What follows a read would be written before its result is known.
        moves = [f'(call{f" | change{further}" * bool(further)}) "\\n"? "\\n"?'] * bool(calls)
        moves += [f"{_json(f'```{tool.fence}' + chr(10))} code /`\\n{{0,2}}/" for tool in tools if tool.fence]
        moves += [
            f"{_json(OPENINGS[ending])} {'TEXT' if ending == 'answer' else 'LINE'}" for ending in options.endings
        ] + [_json(DONE)] * options.has_acted
        start = f"start: {'THOUGHT ' * options.thinks}({' | '.join(moves)})"
        passages = [f"%regex {_json({'substring_chunks': _escaped_pieces(text)})}" for text in options.quoted]
        named = {
            "call": calls,
            "change": changes,
            "PASSAGE": passages,
            "QUOTED": [r'"\"" PASSAGE "\""'] * bool(passages),
        }
        rules = [start, *(f"{name}: {' | '.join(choices)}" for name, choices in named.items() if choices), LEXEMES]
        return replace(request, grammar="\n".join(rules), has_preamble=options.thinks)

    def _write_call(self, step: Step, is_alone: bool) -> str:
        tool = self._tools.get(step.tool)
        if tool is None or not set(tool.required) <= step.args.keys():
            return str(step)
        if tool.fence and is_alone and list(step.args) == tool.required[:1]:
            return f"```{tool.fence}\n{step.args[tool.required[0]]}\n```"
        values = [_value(step.args[name]) for name in tool.required]
        values += [f"{name}={_value(value)}" for name, value in step.args.items() if name not in tool.required]
        return f"{step.tool}({', '.join(values)})"

    def _calls_in(self, code: str) -> list[Step]:
        """A model often puts its calls into a code block. One that holds nothing else is those calls."""
        steps = []
        try:
            for statement in ast.parse(code).body:
                match statement:
                    case ast.Expr(ast.Call(ast.Name(name), values, named)) if name in self._tools:
                        args = dict(zip(self._tools[name].parameters, values, strict=False))
                        args |= {str(each.arg): each.value for each in named}
                        steps.append(Step(tool=name, args={key: ast.literal_eval(each) for key, each in args.items()}))
                        self._tools[name].parse(steps[-1].args)
                    case _:
                        return []
        except SyntaxError, ValueError, RecursionError, MemoryError, Invalid:
            return []
        return steps

    def _read_call(self, text: str, position: int) -> tuple[Step, int]:
        opening = text.index("(", position)
        tool, args, position = self._tools[text[position:opening]], dict[str, Any](), opening + 1
        while text[position] != ")":
            if named := re.compile(r"([\w.$-]+)=").match(text, position):
                position = named.end()
            name = named[1] if named else tool.required[len(args)]
            if long := re.compile(LONG_TEXT).match(text, position):
                args[name], position = long[0][3:-3], long.end()
            else:
                args[name], position = json.JSONDecoder().raw_decode(text, position)
            position += 2 * text.startswith(", ", position)
        return Step(tool=tool.name, args=args), position + 2

    def _call_rule(self, tool: Tool, options: Options) -> str:
        def value(name: str) -> str:
            schema = {key: each for key, each in tool.parameters[name].items() if key not in ("default", "holds")}
            if options.defers and name in tool.holding("composed"):
                return _json('""')
            if options.quoted and name in tool.holding("passage"):
                return "QUOTED"
            if "enum" in schema:
                return "(" + " | ".join(_json(_json(each)) for each in schema["enum"]) + ")"
            return TERMINALS.get(str(schema.get("type"))) or f"%json {_json(schema)}"

        def optional(names: list[str]) -> str:
            return " ".join(f'(", " {_json(f"{name}=")} {value(name)})?' for name in names)

        others = [name for name in tool.parameters if name not in tool.required]
        inside = ' ", " '.join(f"{_json(f'{name}=')}? {value(name)}" for name in tool.required) + " " + optional(others)
        if others and not tool.required:
            firsts = (f"{_json(f'{name}=')} {value(name)} {optional(others[n + 1 :])}" for n, name in enumerate(others))
            inside = f"({' | '.join(firsts)})?"
        return f'{_json(f"{tool.name}(")} {inside} ")"'


def _escaped_pieces(text: str) -> list[str]:
    return [_json(piece)[1:-1] for piece in pieces(text)]


def _value(value: Any) -> str:
    is_long = isinstance(value, str) and "\n" in value and '"""' not in value
    return f'"""{value}"""' if is_long else _json(value)


class Native:
    def exchange(self, move: Move, results: Sequence[str], number: int, reminder: str = "") -> list[Message]:
        if not move.steps:
            return [Message("assistant", move.text or DONE)]
        calls = [FunctionCall(f"c{number:05}x{n:02}", step.tool, _json(step.args)) for n, step in enumerate(move.steps)]
        results = [*results, *[""] * len(calls)]
        answers = (Message("tool", result, call_id=call.id) for call, result in zip(calls, results, strict=False))
        return [Message("assistant", "", calls), *answers]

    def read(self, text: str, finished: Finished) -> Move:
        if not finished.calls:
            return Move(ending="answer", text=text.strip())
        try:
            steps = [Step(tool=call.name, args=json.loads(call.arguments or "{}")) for call in finished.calls]
        except ValueError:
            return Move()
        if work := [step for step in steps if step.tool not in WAYS_OUT]:
            return Move(work if finished.reason == "stop" else [])
        return Move(ending="ask" if steps[0].tool == "ask" else "decline", text=str(steps[0].args.get("text", text)))

    def spoken(self, text: str) -> str:
        return text

    def constrain(self, request: Request, options: Options) -> Request:
        def plain(schema: Schema) -> Schema:
            return {key: value for key, value in schema.items() if key != "holds" and value is not None}

        functions = [
            Function(
                tool.name,
                tool.description,
                object_schema({name: plain(each) for name, each in tool.parameters.items()})
                | {"required": tool.required},
            )
            for tool in options.tools
        ]
        text = object_schema({"text": {"type": "string"}})
        functions += [
            Function(name, description, text) for name, description in WAYS_OUT.items() if name in options.endings
        ]
        return replace(request, functions=functions)


def notation_for(model: Model, tools: Mapping[str, Tool]) -> Written | Native:
    return Written(tools) if model.profile.local else Native()
