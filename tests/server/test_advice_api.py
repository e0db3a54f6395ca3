import json

from loops.planning.prompt import PLAN_FILE
from tests.support.project import item, wait_for
from tests.support.scripts import WORKS, gate, give, open_gate, reach_gate

PLAN = {"items": [{"name": "greet", "title": "Greet", "acceptanceCriteria": ["$ test -f hello"]}]}


def settled(api):
    def proposal():
        found = api("GET", "/plan")
        return found["state"] in ("ready", "failed") and found

    return wait_for(proposal)


def test_a_plan_is_proposed_polled_and_accepted(api):
    api.project.set_agent(f"{gate('plan')}; echo '{json.dumps(PLAN)}' > {PLAN_FILE}")
    assert api.refusal(404, "GET", "/plan") == "NOT_FOUND"
    proposal = api("POST", "/plan", {"goal": "Say hello"}, status=202)
    reach_gate(api.project, "plan")
    assert api("GET", "/plan")["state"] == "working"
    assert api.refusal(409, "POST", "/plan", {"goal": "Another"}) == "CONFLICT"
    open_gate(api.project, "plan")
    plan = settled(api)["plan"]
    assert plan["items"][0]["commands"] == ["test -f hello"] and api.project.items() == {}
    assert api.refusal(409, "POST", "/plan/accept", {"id": "an earlier one"}) == "CONFLICT"
    plan["items"][0]["title"] = "Greet warmly"
    api("POST", "/plan/accept", {"id": proposal["id"], "plan": plan})
    assert api.project.items()["001"]["title"] == "Greet warmly"
    assert api.refusal(404, "GET", "/plan") == "NOT_FOUND"


def test_discarding_ends_the_agent_and_a_failure_says_why(api):
    api.project.set_agent(gate("plan"))
    api("POST", "/plan", {"goal": "Say hello"}, status=202)
    agent = reach_gate(api.project, "plan")
    api("DELETE", "/plan")
    wait_for(lambda: not agent.is_running())
    api("POST", "/plan", {"goal": "Say hello", "agent": "nobody"}, status=202)
    assert "nobody" in settled(api)["error"]


def test_doctor_and_a_trial_of_the_criteria(api):
    give(api.project, WORKS, item("001", acceptanceCriteria=["$ true"]), verify="false")
    for run_checks, status in ((True, "error"), (False, "skipped")):
        findings = api("POST", "/doctor", {"runChecks": run_checks})["findings"]
        assert {finding["name"]: finding["status"] for finding in findings}["checks"] == status
    assert api("POST", "/criteria/run")["findings"][0]["code"] == "CRITERION_PASSES"


def test_a_test_notification(api):
    api("PUT", "/api/config", {"notifyCommand": 'touch "$HOME/notified"'})
    try:
        assert len(api("POST", "/notifications/test")) == 1
        assert (api.project.scratch / "notified").exists()
    finally:
        (api.server.home / "config.json").unlink()
