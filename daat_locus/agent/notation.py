"""How a plan is written for a model, and read back.

A local model writes one call a line under a grammar, which takes half the tokens of JSON. A remote one writes
JSON under a schema. Both come from the same offers.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from daat_locus.agent.offers import Offer
from daat_locus.core.model import Model, Request, Schema, object_schema
from daat_locus.core.plan import Step
from daat_locus.core.tool import READ_ONLY, Effect

LATER = "..."
TERMINALS = {
    "string": r'/"([^"\\\x00-\x1f]|\\["\\nt])*"/',
    "integer": "/-?(0|[1-9][0-9]{0,11})/",
    "boolean": '("true" | "false")',
}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def gathers(offer: Offer) -> bool:
    return READ_ONLY.issuperset(offer.tool.effects) or Effect.RUNS_CODE in offer.tool.effects


class Calls:
    def write(self, steps: Sequence[Step]) -> str:
        return "\n".join(
            f"{step.tool}({', '.join(f'{name}={LATER if v is None else _json(v)}' for name, v in step.args.items())})"
            for step in steps
        )

    def read(self, text: str) -> list[Step]:
        return [self._read_call(line) for line in text.split("\n")]

    def constrain(self, request: Request, offers: Sequence[Offer], endings: Sequence[str], longest: int) -> Request:
        """With no endings, ask for one call alone."""

        def any_of(group: Sequence[Offer], defer: bool) -> str:
            return "(" + " | ".join(self._call_rule(offer, defer) for offer in group) + ")"

        if not endings:
            return replace(request, grammar=f"start: {any_of(offers, False)}")
        # Once a step has gathered something, free text waits for it. A small model would make it up.
        acting, gathering = [o for o in offers if not gathers(o)], [o for o in offers if gathers(o)]
        more = f"{{0,{longest - 1}}}"
        starts = [f'(act "\\n") (act "\\n"){more}'] if acting else []
        rules = [f"act: {any_of(acting, False)}"] if acting else []
        if gathering:
            starts.append(('(act "\\n")' + more if acting else "") + f' gather "\\n" (later "\\n"){more}')
            rules += [f"gather: {any_of(gathering, False)}", f"later: {any_of(offers, True)}"]
        ending = " | ".join(_json(f"{name}()") for name in endings)
        # Only a model that may plan more may also plan nothing: a small one would skip easy work.
        body = f"({' | '.join(starts)}){'?' if len(endings) > 1 else ''}"
        return replace(request, grammar="\n".join([f"start: {body} ({ending})", *rules]))

    def _call_rule(self, offer: Offer, defer: bool) -> str:
        parts = [_json(f"{offer.tool.name}(")]
        for position, (name, schema) in enumerate(offer.arguments.items()):
            value = _json(LATER) if defer and offer.may_defer(name) else self._value_rule(schema)
            argument = f"{_json((', ' if position else '') + name + '=')} {value}"
            parts.append(f"({argument})?" if offer.is_optional(name) else argument)
        return " ".join([*parts, '")"'])

    def _value_rule(self, schema: Schema) -> str:
        if "enum" in schema:
            return "(" + " | ".join(_json(_json(value)) for value in schema["enum"]) + ")"
        if "pattern" in schema:
            # The model writes the value as a JSON string, where a line break is two characters.
            return '/"' + str(schema["pattern"])[1:-1].replace("/", r"\/").replace(r"\n", r"\\n") + '"/'
        if schema.get("minLength"):
            return TERMINALS["string"].replace(")*", ")+")
        return TERMINALS.get(str(schema.get("type"))) or f"%json {_json(schema)}"

    def _read_call(self, line: str) -> Step:
        tool, _, rest = line.partition("(")
        args: dict[str, Any] = {}
        while match := re.match(r"(?:, )?([\w.$-]+)=", rest):
            rest = rest[match.end() :]
            args[match[1]], end = (None, len(LATER)) if rest.startswith(LATER) else json.JSONDecoder().raw_decode(rest)
            rest = rest[end:]
        if rest != ")":
            raise ValueError(f"not a call: {line}")
        return Step(tool=tool, args=args)


class Json:
    def write(self, steps: Sequence[Step]) -> str:
        return _json({"steps": [step.model_dump() for step in steps]})

    def read(self, text: str) -> list[Step]:
        return [Step(**step) for step in json.loads(text)["steps"]]

    def constrain(self, request: Request, offers: Sequence[Offer], endings: Sequence[str], longest: int) -> Request:
        def step(tool: str, arguments: dict[str, Schema]) -> Schema:
            return object_schema({"tool": {"type": "string", "enum": [tool]}, "args": object_schema(arguments)})

        def argument(offer: Offer, name: str) -> Schema:
            schema = {key: value for key, value in offer.arguments[name].items() if key != "default"}
            may_be_null = (endings and offer.may_defer(name)) or offer.arguments[name].get("default", "") is None
            return {"anyOf": [schema, {"type": "null"}]} if may_be_null else schema

        choices = [step(offer.tool.name, {name: argument(offer, name) for name in offer.arguments}) for offer in offers]
        items = {"anyOf": choices + [step(name, {}) for name in endings]}
        steps = {"type": "array", "items": items, "minItems": 1, "maxItems": longest + 1 if endings else 1}
        return replace(request, schema=object_schema({"steps": steps}))


def notation_for(model: Model) -> Calls | Json:
    return Calls() if model.profile.local else Json()
