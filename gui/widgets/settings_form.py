"""A form for any pydantic model, so that a plugin's settings need no window code."""

import json
from collections.abc import Callable, Collection
from enum import EnumType
from types import NoneType, UnionType
from typing import Any, Generic, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from affectscope.engine.errors import InputError

Settings = TypeVar("Settings", bound=BaseModel)

_UNIT_SUFFIXES = {"hz": "Hz", "s": "s", "ms": "ms", "us": "µS", "uv": "µV", "sd": "SD", "g": "g"}


def field_title(name: str) -> str:
    """`cutoff_hz` gives `Cutoff (Hz)`."""
    stem, _, last = name.rpartition("_")
    if stem and last in _UNIT_SUFFIXES:
        return f"{field_title(stem)} ({_UNIT_SUFFIXES[last]})"
    return name.replace("_", " ").capitalize()


class SettingsForm(QWidget, Generic[Settings]):
    """Edits a copy. Fields named in `leave_out` keep the value that they came with."""

    def __init__(self, settings: Settings, *, leave_out: Collection[str] = ()) -> None:
        super().__init__()
        self._settings = settings
        self._readers: dict[str, Callable[[], Any]] = {}
        self.editors: dict[str, QWidget] = {}
        layout = QFormLayout(self)
        layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, field in type(settings).model_fields.items():
            if name not in leave_out:
                editor, self._readers[name] = _editor(field.annotation, getattr(settings, name))
                editor.setToolTip(field.description or "")
                self.editors[name] = editor
                layout.addRow(field.title or field_title(name), editor)

    def value(self) -> Settings:
        """The settings as entered. Raises InputError, naming the field that is wrong."""
        entered = {name: read() for name, read in self._readers.items()}
        try:
            return type(self._settings).model_validate(dict(self._settings) | entered)
        except ValidationError as error:
            first = error.errors()[0]
            where = f"{field_title(str(first['loc'][0]))}: " if first["loc"] else ""
            raise InputError(f"{where}{first['msg']}.") from error


def _editor(kind: Any, value: Any) -> tuple[QWidget, Callable[[], Any]]:
    if isinstance(value, BaseModel):
        form = SettingsForm(value)
        return form, form.value
    if isinstance(value, bool):
        box = QCheckBox()
        box.setChecked(value)
        return box, box.isChecked
    if choices := _choices(kind):
        menu = QComboBox()
        menu.addItems(["not set" if c is None else str(getattr(c, "value", c)) for c in choices])
        menu.setCurrentIndex(choices.index(value))
        return menu, lambda: choices[menu.currentIndex()]
    plain = TypeAdapter(kind).dump_python(value, mode="json")
    if get_origin(kind) is dict and get_origin(get_args(kind)[1]) in (tuple, list):
        lines = QPlainTextEdit(
            "\n".join(f"{key}: {_joined(items)}" for key, items in plain.items())
        )
        lines.setPlaceholderText("A line each, as in  gsr: first; second")
        lines.setFixedHeight(84)
        lines.setTabChangesFocus(True)
        return lines, lambda: _lists_by_name(lines.toPlainText())
    line = QLineEdit()
    if isinstance(plain, list) and not any(isinstance(item, list | dict) for item in plain):
        line.setText(_joined(plain))
        return line, lambda: _split(line.text())
    if isinstance(plain, dict | list):
        line.setText(json.dumps(plain, ensure_ascii=False))
        return line, lambda: _from_json(line.text())
    line.setText("" if plain is None else str(plain))
    return line, lambda: line.text() if kind is str else line.text().strip() or None


def _joined(items: list[Any]) -> str:
    return "; ".join(map(str, items))


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(";") if part.strip()]


def _lists_by_name(text: str) -> dict[str, list[str]]:
    lines = [line.partition(":") for line in text.splitlines() if line.strip()]
    if wrong := [name for name, colon, _ in lines if not colon]:
        raise InputError(f"{wrong[0]!r} needs a name and a colon, as in gsr: 1; 5.")
    return {name.strip(): _split(items) for name, _, items in lines}


def _choices(kind: Any) -> list[Any]:
    """Every value of a type that has only a few, or nothing."""
    if kind is NoneType:
        return [None]
    if isinstance(kind, EnumType):
        return list(kind)
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    members = [_choices(member) for member in get_args(kind)]
    is_union = get_origin(kind) in (Union, UnionType)
    return [choice for member in members for choice in member] if is_union and all(members) else []


def _from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{text!r} is not valid JSON: {error.msg}.") from error
