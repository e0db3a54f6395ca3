"""What comes before a run: a plan, the doctor, and trials of criteria and notifications."""

from pathlib import Path

from pydantic import Field

from backlog.items import Item
from backlog.validation import Validation
from loops import doctor
from loops.hosting import plans
from loops.notifications.channels import Delivery, send_test
from loops.planning import Plan
from loops.planning.criteria import validate_by_running
from projects.api.routing import BacklogBody, Routes
from projects.errors import Code, RaufError
from projects.layout import Layout
from projects.schema import Record

routes = Routes("Planning and checks")


class PlanBody(plans.PlanRequest, BacklogBody):
    pass


class AcceptBody(BacklogBody):
    id: str = Field(description="The proposal's.")
    plan: Plan | None = Field(None, description="The plan as you have edited it.")


class DoctorBody(BacklogBody):
    run_checks: bool = Field(True, description="Also run the project's verify command.")


class DoctorFinding(doctor.Finding):
    """Named apart from a backlog's finding, with which it would share a schema's name."""


class Diagnosis(Record):
    ready: bool
    findings: list[DoctorFinding]


@routes.post("/projects/{id}/plan", status=202)
def propose(layout: Layout, body: PlanBody) -> plans.Proposal:
    """Have an agent plan a goal. Poll the GET until the state is ready or failed."""
    return plans.queue_plan(layout, plans.PlanRequest(**dict(body)))


@routes.get("/projects/{id}/plan")
def get_proposal(layout: Layout) -> plans.Proposal:
    proposal = plans.current_proposal(layout)
    if proposal is None:
        raise RaufError(Code.NOT_FOUND, "No plan has been asked for.", "POST a goal first.")
    return proposal


@routes.delete("/projects/{id}/plan")
def discard_proposal(layout: Layout) -> None:
    plans.discard_proposal(layout)


@routes.post("/projects/{id}/plan/accept")
def accept_proposal(layout: Layout, body: AcceptBody) -> list[Item]:
    return plans.accept_proposal(layout, body.id, body.plan)


@routes.post("/projects/{id}/doctor")
def examine(layout: Layout, body: DoctorBody) -> Diagnosis:
    return Diagnosis(**doctor.examine(layout, run_checks=body.run_checks).model_dump())


@routes.post("/projects/{id}/criteria/run")
def run_criteria(layout: Layout, body: BacklogBody) -> Validation:
    """Validate, run the waiting items' `$ ` criteria, and warn of those that already pass."""
    return validate_by_running(layout)


@routes.post("/projects/{id}/notifications/test")
def test_notifications(project: Path) -> list[Delivery]:
    return send_test(project)
