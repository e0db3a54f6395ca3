"""Stores a whole profile or a whole set of options, as a client of the API sends them."""

from pathlib import Path

from projects.files import confined
from projects.install.artifacts import plan_rules
from projects.install.changes import Changes
from projects.marker import Options, Profile, edit_marker
from projects.profiles.overrides import is_hand_written, override


def replace_profile(project: Path, given: Profile) -> Profile:
    """A `verify` that is sent back unchanged follows the commands, unless it is hand-written."""
    changes = Changes(project)
    with edit_marker(project) as marker:
        profile = marker.profile
        if given.verify != profile.verify:
            profile.verify = given.verify if is_hand_written(given) else ""
        stored = dict(profile.commands)
        override(profile, {key: new or "" for key, new in given.commands if new != stored[key]})
        profile.stack, profile.monorepo = given.stack, given.monorepo
        profile.package_manager = given.package_manager
        plan_rules(changes, marker)
        changes.apply()
    return profile


def replace_options(project: Path, given: Options) -> Options:
    for name in given.copy_files or ():
        confined(Path(name), project)
    with edit_marker(project) as marker:
        marker.options = given
    return given
