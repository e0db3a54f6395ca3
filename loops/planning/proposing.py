"""Has an agent write a plan, and sends it back until it is valid."""

from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path

from backlog.store import Store
from loops.agents.protocol import Request
from loops.agents.signals import defuse
from loops.options import RunOptions
from loops.planning.plan import MAX_PLAN_BYTES, Draft, Plan, check_plan, known_origins, save_plan
from loops.planning.prompt import PLAN_FILE, planning_prompt
from loops.planning.scratch import copy_tree, scratch_folder
from loops.planning.session import Planner
from loops.records.runs import Outcome, total_spending
from loops.records.state import Spending
from loops.runner.attempts.decide import Session, judge
from loops.runner.context import attempt_env
from loops.runner.limits.roster import Roster
from loops.watching import phrases
from loops.workspaces.own_files import OwnFiles
from loops.workspaces.provision import worktree_environment
from projects.environment import user_environment
from projects.errors import Code, RaufError
from projects.files import parse_json, read_bytes
from projects.git import Git
from projects.layout import Layout
from projects.marker import read_marker
from projects.text import printable

MAX_SESSIONS = 3
_DEFAULT_MINUTES = 30
_MAX_GOAL_CHARACTERS = 200_000


def propose(
    layout: Layout,
    goal: str,
    agent: str | None = None,
    model: str | None = None,
    *,
    sandbox: bool = False,
    timeout_minutes: float | None = None,
    on_progress: Callable[[str], None] = lambda _: None,
    must_stop: Callable[[], bool] = lambda: False,
) -> Plan:
    """Takes minutes. It changes nothing in the repository, and runs no command of the plan."""
    goal, git = _checked_goal(goal), _git(layout)
    marker, backlog = read_marker(layout.project), Store(layout).read()
    options = RunOptions(provider=agent, model=model, sandbox=sandbox)
    roster = Roster(options, marker.options, git.env, layout.project)
    seconds = (timeout_minutes or _DEFAULT_MINUTES) * 60
    planner = Planner(roster.enlist(roster.main), seconds, on_progress, must_stop)
    on_progress(f"{planner.agent.display_name} is reading a copy of the project.")
    spent: list[Spending] = []
    with scratch_folder() as scratch:
        top, project = scratch / "copy" / git.folder.name, OwnFiles.of(layout).project
        copy_tree(git, top)
        env = worktree_environment(git.env, git.folder, top, project) | attempt_env(0, None)
        file, complaint = top / project / PLAN_FILE, ""
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        while len(spent) < MAX_SESSIONS:
            if complaint:
                on_progress("The plan is not valid, and goes back for repair.")
            prompt = defuse(planning_prompt(goal, marker.profile.verify, backlog.items, complaint))
            request = Request(
                prompt, scratch / "prompt.md", file.parent, env, roster.model, sandbox
            )
            session = planner.run(request)
            spent.append(Spending(**asdict(session.reply.usage)))
            if failure := _failure(session, seconds):
                raise _no_plan(layout, file, failure, spent)
            try:
                draft = _read_draft(file, known_origins(layout, backlog), scratch)
            except RaufError as error:
                complaint = error.message
                continue
            facts = {"goal": goal, "agent": roster.main, "model": roster.model}
            return Plan(**dict(draft) | facts, sessions=len(spent), spending=total_spending(spent))
        raise _no_plan(layout, file, f"Gave up after {len(spent)} sessions. {complaint}", spent)


def read_goal(path: Path) -> str:
    try:
        return read_bytes(path, 2**20).decode("utf-8-sig")
    except UnicodeDecodeError:
        message = f"{path} is not UTF-8 text."
        raise RaufError(Code.VALIDATION_ERROR, message, "Save it as UTF-8 and try again.") from None


def _checked_goal(goal: str) -> str:
    if len(goal) > _MAX_GOAL_CHARACTERS:
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"The goal is longer than the limit of {_MAX_GOAL_CHARACTERS:,} characters.",
            "Put it in a file in the project, and name that file in the goal.",
        )
    if not (goal := printable("\n".join(goal.splitlines())).strip()):
        raise RaufError(Code.VALIDATION_ERROR, "The goal is empty.", "Say what you want built.")
    return goal


def _git(layout: Layout) -> Git:
    if layout.repository is None:
        message = f"{layout.project} is not in a git repository."
        raise RaufError(Code.VALIDATION_ERROR, message, "Run `git init` there.")
    return Git(layout.repository, user_environment(layout.repository))


def _failure(session: Session, seconds: float) -> str | None:
    """What another session would not mend. A missing signal is no matter: the file counts."""
    verdict = judge(session, seconds)
    if verdict is None or verdict.outcome == Outcome.NO_SIGNAL:
        return None
    return "Stopped on request" if verdict.outcome == Outcome.INTERRUPTED else verdict.reason


def _read_draft(file: Path, known_ids: Collection[str], scratch: Path) -> Draft:
    if not file.is_file():
        raise RaufError(Code.FILE_NOT_FOUND, f"{PLAN_FILE} was not written.")
    data = read_bytes(file, MAX_PLAN_BYTES)
    draft = Draft.checked(parse_json(data, Path(PLAN_FILE)), PLAN_FILE)
    check_plan(draft, known_ids)
    if scratch.name.encode() in data:
        message = "The plan names this copy's folder, which will be gone. Use relative paths."
        raise RaufError(Code.VALIDATION_ERROR, message)
    return draft


def _no_plan(layout: Layout, file: Path, reason: str, spent: list[Spending]) -> RaufError:
    spending = total_spending(spent)
    hint = "Put that right or reword the goal, then try again."
    if file.is_file() and file.stat().st_size <= MAX_PLAN_BYTES:
        saved = save_plan(layout, file.read_bytes())
        hint = f"The draft is kept at {saved}. Correct it, then add it with `rauf plan --add FILE`."
    message = f"No plan was made. {reason.rstrip('.')}.\nSpent: {phrases.spent(spending)}."
    return RaufError(Code.AGENT_ERROR, message, hint, spending=spending.to_json())
