from argparse import Namespace

from loops.agents.survey import AgentStatus, survey_agents
from projects.cli.arguments import Parser, project_of
from projects.cli.output import Output, Span
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = "List the coding agents, and which of them can work here."

    def configure(self, parser: Parser) -> None:
        parser.add_project()
        parser.set_defaults(handler=_list)


def _list(args: Namespace, out: Output) -> None:
    agents = survey_agents(project_of(args))
    out.data({"agents": agents})
    out.table(["AGENT", "STATE", "REPORTS", "SANDBOX", ""], map(_row, agents))
    out.note(("* the default here. Choose another with `rauf loop run --agent ID`.", "muted"))


def _row(agent: AgentStatus) -> list[Span]:
    reports = [("tokens", agent.reports_tokens), ("cost", agent.reports_cost)]
    billing = "" if agent.billing == "unknown" else f"Billing: {agent.billing}."
    return [
        agent.id + (" *" if agent.default else ""),
        _state(agent),
        ", ".join(name for name, reported in reports if reported) or "-",
        "yes" if agent.sandbox else "-",
        f"{'' if agent.tested else 'Untested.'} {agent.detail or billing}",
    ]


def _state(agent: AgentStatus) -> Span:
    if agent.available:
        return ("ready" if agent.authenticated else "installed", "success")
    if agent.binary_available:
        return ("not logged in", "warning")
    return ("not installed" if agent.binary_name else "not set up", "muted")
