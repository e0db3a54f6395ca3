from django import template

from backlog.cli.rendering import status_span
from backlog.items import Item, command_in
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
    return bool(command_in(criterion))
