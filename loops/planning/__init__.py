"""From a goal to backlog items: an agent proposes, rauf validates, and a person accepts."""

from loops.planning.accepting import accept
from loops.planning.plan import Plan, PlannedItem, read_plan, save_plan
from loops.planning.proposing import propose, read_goal

__all__ = ["Plan", "PlannedItem", "accept", "propose", "read_goal", "read_plan", "save_plan"]
