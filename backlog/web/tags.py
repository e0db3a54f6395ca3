from django import template

from backlog.cli.rendering import status_span
from backlog.items import COMMAND_PREFIX, Item
from projects.web.tags import badge

register = template.Library()


@register.filter
def status_badge(item: Item) -> str:
    return badge(*status_span(item))


@register.filter
def tone(item: Item) -> str:
    return status_span(item)[1]


@register.filter
def is_command(criterion: str) -> bool:
    return criterion.strip().startswith(COMMAND_PREFIX)
