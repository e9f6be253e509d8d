"""Changes config.toml without losing its comments, and shows settings without their secrets."""

import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

import tomlkit
from pydantic import BaseModel
from tomlkit.exceptions import TOMLKitError

from daat_locus.config import loading
from daat_locus.config.home import Home, write_atomically
from daat_locus.config.loading import Key, Loaded
from daat_locus.core.errors import Invalid

MASK = "********"


class SettingView(BaseModel):
    key: str
    value: Any
    origin: str
    description: str


def update(home: Home, values: Mapping[Key, Any]) -> None:
    """Set each key, or remove it if its value is None. Nothing is written unless the result is valid."""
    text = loading.read_text(home)
    try:
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        for key, value in values.items():
            table: Any = document
            for depth, part in enumerate(key[:-1]):
                if part not in table:
                    table[part] = tomlkit.table(is_super_table=depth < len(key) - 2)
                table = table[part]
            if value is None:
                table.pop(key[-1], None)
            else:
                table[key[-1]] = value
    except (TOMLKitError, TypeError, AttributeError) as error:
        raise Invalid(f"{home.config} cannot be changed that way: {error}.", "Correct the key or the file.") from None
    changed = tomlkit.dumps(document)
    known = set(loading.parse(changed, str(home.config), {}).warnings)
    if unknown := [warning for warning in known for key in values if f": {key[0]}" in warning and key[-1] in warning]:
        raise Invalid(unknown[0])
    write_atomically(home.config.resolve(), (changed.replace("\n", "\r\n") if "\r\n" in text else changed).encode())


def split_key(dotted: str) -> Key:
    """The name in `models.NAME.field` may itself hold dots."""
    parts = dotted.split(".")
    named = parts[0] in ("models", "providers", "mcp") and len(parts) > 3
    return (parts[0], ".".join(parts[1:-1]), parts[-1]) if named else tuple(parts)


def from_text(text: str) -> Any:
    """A value as a person types it: TOML if it is, else a string. Empty means "remove"."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text or None


def describe(loaded: Loaded) -> list[SettingView]:
    def rows(model: BaseModel, table: Key) -> Iterator[SettingView]:
        plain = model.model_dump(mode="json")
        for name, info in type(model).model_fields.items():
            value, key = getattr(model, name), (*table, name)
            if isinstance(value, BaseModel):
                yield from rows(value, key)
            elif isinstance(value, dict) and not table:
                for entry, child in value.items():
                    yield from rows(child, (*key, entry))
            else:
                hide = loading.marks(info).get("secret") and value and not loading.REFERENCE.fullmatch(str(value))
                origin = loaded.origins.get(key, "default")
                yield SettingView(
                    key=".".join(key),
                    value=MASK if hide else plain[name],
                    origin=origin,
                    description=info.description or "",
                )

    return list(rows(loaded.settings, ()))
