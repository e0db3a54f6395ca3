"""Any command that takes a prompt and prints plain text."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from loops.agents.plain_text import TextReader
from loops.agents.program import Name, ProgramAgent, Settings, Word
from loops.agents.protocol import Launch, Reader, Request
from projects.schema import AnyCase

# Linux refuses an argument of 128 KiB.
_MAX_ARGUMENT_BYTES = 120_000


class CommandSettings(Settings):
    args: list[Word] = Field(default_factory=list)
    non_interactive: list[Word] = Field(default_factory=list)
    prompt_delivery: Annotated[Literal["stdin", "arg", "file"], AnyCase] = "stdin"
    model_flag_template: Name | None = None
    display_name: Name | None = None


class GenericSettings(CommandSettings):
    binary: Name


class GenericCli(ProgramAgent):
    id = "generic-cli"
    title = "Any command"
    streams = False
    settings_type: ClassVar[type[Settings]] = GenericSettings
    settings: CommandSettings

    @property
    def display_name(self) -> str:
        return self.settings.display_name or self.title

    def arguments(self, request: Request) -> list[str]:
        settings = self.settings
        words = [*settings.args, *settings.non_interactive, *settings.extra_args]
        if request.model and (flag := settings.model_flag_template):
            words += _model_words(flag, request.model)
        if settings.prompt_delivery == "file":
            words.append(str(request.prompt_file))
        elif settings.prompt_delivery == "arg":
            words.append(_prompt_argument(request))
        return words

    def launch(self, request: Request) -> Launch:
        on_stdin = self.settings.prompt_delivery == "stdin"
        return replace(super().launch(request), prompt_on_stdin=on_stdin)

    def reader(self) -> Reader:
        return TextReader()


class Recipe(GenericCli):
    """A known program's settings, which the user's providerConfig may override."""

    recipe: ClassVar[Mapping[str, object]]
    settings_type = CommandSettings
    tested = False

    def __post_init__(self) -> None:
        self.config = {**self.recipe, **self.config}
        super().__post_init__()


def _model_words(flag: str, model: str) -> list[str]:
    if not model.startswith("-"):
        return [flag, model]
    return [f"{flag}={model}" if flag.startswith("--") else flag + model]


def _prompt_argument(request: Request) -> str:
    prompt = request.prompt
    if "\0" in prompt or len(prompt.encode(errors="replace")) > _MAX_ARGUMENT_BYTES:
        return f"Read the file {request.prompt_file} and do what it says."
    # Not every program knows `--`, but none takes a word that begins with a newline for a flag.
    return f"\n{prompt}" if prompt.startswith("-") else prompt


AGENT = GenericCli
