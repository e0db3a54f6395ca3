"""Forms whose rules are the domain's: its refusals are shown beside the fields."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

from django import forms
from django.http import HttpRequest
from pydantic.alias_generators import to_snake

from projects.errors import RaufError

_Result = TypeVar("_Result")


class Form(forms.Form):
    @classmethod
    def of(cls, request: HttpRequest, **options: Any) -> Self:
        is_sent = request.method == "POST"
        sent: dict[str, Any] = {"data": request.POST, "files": request.FILES} if is_sent else {}
        return cls(**sent, **options)

    def submit(self, act: Callable[[dict[str, Any]], _Result]) -> _Result | None:
        """What `act` makes of the values; None if the form has yet to be sent, or has errors."""
        if not self.is_valid():
            return None
        try:
            return act(self.cleaned_data)
        except RaufError as error:
            self.refuse(error)
        return None

    def refuse(self, error: RaufError, field: str | None = None) -> None:
        problems = error.details.get("problems", [])
        names = [field or to_snake(problem["path"].partition(".")[0]) for problem in problems]
        if problems and all(name in self.fields for name in names):
            for name, problem in zip(names, problems, strict=True):
                self.add_error(name, f"This {problem['message']}.")
        else:
            self.add_error(field, str(error))


def text(label: str, help_text: str = "", placeholder: str = "", **options: Any) -> forms.CharField:
    attrs = {"placeholder": placeholder, "autocomplete": "off", "spellcheck": "false"}
    options = {"required": False, "widget": forms.TextInput(attrs), **options}
    return forms.CharField(label=label, help_text=help_text, **options)


class Paragraphs(forms.CharField):
    def __init__(self, label: str, help_text: str = "", rows: int = 4, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "placeholder": options.pop("placeholder", "")})
        options = {"required": False, **options}
        super().__init__(label=label, help_text=help_text, widget=widget, **options)

    def to_python(self, value: Any) -> str:
        return unix_lines(super().to_python(value) or "")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


def unix_lines(typed: str) -> str:
    """Browsers send each line break as CRLF."""
    return typed.replace("\r\n", "\n")


def words(typed: str) -> list[str]:
    return [word.strip() for word in typed.split(",") if word.strip()]
