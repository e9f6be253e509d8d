"""Changes config.toml without losing its comments, and shows settings without their secrets."""

import tomllib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, get_args, get_origin

import tomlkit
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from tomlkit.exceptions import TOMLKitError

from daat_locus.config import loading
from daat_locus.config.home import Home, write_atomically
from daat_locus.config.loading import Key, Loaded
from daat_locus.config.reference import choices
from daat_locus.config.settings import Settings
from daat_locus.core.errors import Invalid

MASK = "********"


class SettingView(BaseModel):
    key: str
    value: Any
    origin: str
    description: str
    choices: list[str] = []
    is_secret: bool = False

    @property
    def table(self) -> str:
        return self.key.rpartition(".")[0]


def update(home: Home, values: Mapping[Key, Any], check: Callable[[Settings], None] = lambda _: None) -> None:
    """Set each key, or remove it if its value is None. Nothing is written unless the result is valid."""
    for key, value in values.items():
        if key[-1].endswith("_url") and value and not str(value).startswith(("http://", "https://")):
            raise Invalid("An address begins with http:// or https://.", "Nothing was saved.")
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
    loaded = loading.parse(changed, str(home.config), {})
    known = set(loaded.warnings)
    if unknown := [warning for warning in known for key in values if f": {key[0]}" in warning and key[-1] in warning]:
        raise Invalid(unknown[0])
    check(loaded.settings)
    write_atomically(home.config.resolve(), (changed.replace("\n", "\r\n") if "\r\n" in text else changed).encode())


def split_key(dotted: str) -> Key:
    """The name in `models.NAME.field` may itself hold dots."""
    parts = dotted.split(".")
    named = parts[0] in ("models", "providers", "mcp") and len(parts) > 3
    return (parts[0], ".".join(parts[1:-1]), parts[-1]) if named else tuple(parts)


def typed(key: Key, text: str) -> Any:
    """A value as a person types it: TOML if it is, else a string or a list of them. Empty means "remove"."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        is_list = any(path == key and _is_list(info.annotation) for path, info in loading.fixed_fields())
        return [each.strip() for each in text.split(",")] if is_list and text else text or None
    is_text = key[-1].endswith(("_key", "_token", "_id", "_cx", "_model", "model", "revision"))
    return text if is_text and isinstance(value, int | float) else value


def _is_list(annotation: Any) -> bool:
    return any(get_origin(each) is list for each in (annotation, *get_args(annotation)))


def _choices(key: Key, info: FieldInfo, settings: Settings) -> list[str]:
    if (key[-1].endswith("_model") and len(key) == 1) or (key[-1] == "model" and key[0] != "voice"):
        return list(settings.models)
    if key[-1] == "provider":
        return list(settings.providers)
    return ["true", "false"] if info.annotation in (bool, bool | None) else choices(info.annotation)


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
                    choices=_choices(key, info, loaded.settings),
                    is_secret=bool(loading.marks(info).get("secret")),
                )

    return list(rows(loaded.settings, ()))
