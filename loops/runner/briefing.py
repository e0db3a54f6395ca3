"""What is in force, said before the first item."""

from loops.agents.protocol import Agent
from loops.records.wording import local_time
from loops.runner.context import Context
from loops.runner.limits.plan_usage import window_name
from loops.runner.preflight import Start
from projects import clock
from projects.text import count, duration, listing


def briefing(run: Context, start: Start, works_items: bool) -> list[tuple[str, str]]:
    rows = [
        ("Project", f"{run.layout.project} on {start.branch}"),
        *_agents(run),
    ]
    if works_items:
        rows += [("Checks", _checks(run)), ("Limits", _limits(run)), *_tree(run, start)]
    return [(label, value) for label, value in rows if value]


def _agents(run: Context) -> list[tuple[str, str]]:
    roster, options = run.roster, run.options
    rows = []
    for agent, readiness in roster.enlisted():
        is_main = agent.id == roster.main
        role = "Agent" if is_main else "Fallback" if agent.id in options.fallback else "Also"
        facts = [
            f"{agent.display_name} ({agent.id}{'' if agent.tested else ', untested'})",
            f"model {roster.model}" if is_main and roster.model else _default_model(agent),
            is_main and options.escalate and f"{options.escalate} after a failed attempt",
            readiness.billing != "unknown" and f"billing: {readiness.billing}",
            options.sandbox and "sandboxed",
            *(
                f"{usage.percent:.0f}% of the {window_name(usage.window)} limit used"
                for usage in roster.plan_use(agent.id)
            ),
        ]
        rows.append((role, ", ".join(fact for fact in facts if isinstance(fact, str) and fact)))
    return rows


def _default_model(agent: Agent) -> str | None:
    """A plain command may have no model at all."""
    return "its default model" if agent.streams else None


def _checks(run: Context) -> str:
    if run.verify:
        return f"{run.verify[0]} (and each item's `$ ` criteria)"
    return "only each item's `$ ` criteria; an item with none lands unverified"


def _limits(run: Context) -> str:
    options, budget = run.options, run.budget
    limits = [
        count(budget.max_iterations, "iteration"),
        f"{count(options.max_retries, 'attempt')} an item",
        f"{duration(run.session_seconds)} a session",
        options.max_cost and f"${options.max_cost:.2f} in all",
        options.max_item_cost and f"${options.max_item_cost:.2f} an item",
        options.max_tokens and count(options.max_tokens, "token"),
        budget.until and f"until {local_time(clock.stamp(budget.until))}",
        options.stop_at_usage and f"{options.stop_at_usage:g}% of the plan",
        "sleeps through a usage limit" if options.sleep_on_limit else "pauses at a usage limit",
    ]
    return ", ".join(limit for limit in limits if isinstance(limit, str))


def _tree(run: Context, start: Start) -> list[tuple[str, str]]:
    if run.options.isolated:
        where = f"{count(run.options.parallel, 'worktree')}; you can keep working in the checkout"
        return [("Works in", where), ("Set-up", run.marker.options.setup_command or "")]
    untracked = start.users_untracked
    return [
        ("Works in", "your checkout; an edit of yours lands, or is saved, with the running item"),
        ("Untracked", f"never committed: {listing(untracked, 5)}" if untracked else ""),
    ]
