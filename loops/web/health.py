"""Pages that probe programs. Each shows at once, and then asks for its findings."""

from django.http import HttpRequest, HttpResponse

from loops.agents.survey import survey_agents
from loops.doctor import examine
from projects.api.root import current_root
from projects.web.pages import Place, page, show


@page
def agents(request: HttpRequest) -> HttpResponse:
    found = survey_agents(current_root()) if "probe" in request.GET else None
    return show(request, None, "setup/agents.html", agents=found)


@page
def doctor(request: HttpRequest, place: Place) -> HttpResponse:
    """The project's checks are run only on request, as they may be slow."""
    run_checks = request.method == "POST"
    is_asked = run_checks or "probe" in request.GET
    diagnosis = examine(place.layout, run_checks=run_checks) if is_asked else None
    return show(request, place, "setup/doctor.html", diagnosis=diagnosis)
