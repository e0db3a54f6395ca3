"""One unit of work."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AliasChoices, Field, StringConstraints

from projects.schema import AnyCase, Record

ItemType = Literal["bug", "bugfix", "refactor", "feature", "chore", "test"]
Status = Literal["pending", "in_progress", "done", "blocked"]
ITEM_TYPES: tuple[ItemType, ...] = get_args(ItemType)
STATUSES: tuple[Status, ...] = get_args(Status)

TRANSITIONS: dict[Status, tuple[Status, ...]] = {
    "pending": ("in_progress", "blocked"),
    "in_progress": ("done", "blocked", "pending"),
    "blocked": ("pending",),
    "done": ("pending",),
}

COMMAND_PREFIX = "$ "
DEFAULT_PRIORITY = 2

ItemId = Annotated[str, StringConstraints(min_length=1, max_length=100)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Priority = Annotated[int, Field(ge=1, le=4)]
Iterations = Annotated[int, Field(ge=1, le=1_000_000)]


class Delegation(Record, extra="allow"):
    recommended_concurrency: int | None = Field(None, ge=2)
    strategy: str | None = None
    subtasks: list[str] | None = None


class Item(Record, frozen=True, extra="allow"):
    always_written = ("completed_at",)

    id: ItemId
    type: Annotated[ItemType, AnyCase]
    priority: Priority
    title: Title
    description: str = ""
    acceptance_criteria: list[str] = Field(default_factory=list)
    status: Annotated[Status, AnyCase]
    completed_at: str | None = None
    blocked_reason: str | None = None
    needs_human: bool | None = None
    deferred: bool | None = None
    human_answer: str | None = None
    human_question: str | None = Field(None, description="What the person was asked.")
    depends_on: list[str] | None = Field(
        None, validation_alias=AliasChoices("dependsOn", "dependencies")
    )
    notes: str | None = None
    estimated_iterations: Iterations | None = None
    model: str | None = None
    agent_delegation: Delegation | None = None
    spec_references: list[str] | None = None
    provider: str | None = None
    source: Annotated[Literal["human", "review"], AnyCase] | None = None
    review_batch: str | None = None
    commit: str | None = Field(None, description="The commit that landed the item.")
    unverified: bool | None = Field(None, description="It landed with no check to run.")
    saved_work: str | None = Field(None, description="The ref of work that has not landed.")
    origin: str | None = Field(None, description="Identifies the entry it was imported from.")
    issue_url: str | None = Field(None, description="The GitHub issue it was imported from.")

    @property
    def commands(self) -> list[str]:
        """The acceptance criteria that rauf runs."""
        criteria = (criterion.strip() for criterion in self.acceptance_criteria)
        return [
            criterion.removeprefix(COMMAND_PREFIX).strip()
            for criterion in criteria
            if criterion.startswith(COMMAND_PREFIX)
        ]

    @property
    def is_waiting(self) -> bool:
        return self.status in ("pending", "blocked")

    @property
    def status_label(self) -> str:
        """The status as people are shown it."""
        if self.status == "done" and self.unverified:
            return "done (unverified)"
        if self.status == "blocked" and self.needs_human:
            return "needs human"
        if self.status == "blocked" and self.deferred:
            return "deferred"
        return self.status.replace("_", " ")

    @property
    def is_genuine_block(self) -> bool:
        """Blocked by something other than the runner giving up on a silent agent."""
        return self.status == "blocked" and not self.deferred


def as_prose(criterion: str) -> str:
    """A criterion from a reviewer or an import, made such that rauf will never run it."""
    text = criterion.strip()
    return f"Run: {text[2:].strip()}" if text.startswith(COMMAND_PREFIX) else text


# What a pending item looks like again after any other status.
REQUEUED: dict[str, Any] = {
    "status": "pending",
    "completed_at": None,
    "blocked_reason": None,
    "needs_human": None,
    "deferred": None,
    "commit": None,
    "unverified": None,
}
