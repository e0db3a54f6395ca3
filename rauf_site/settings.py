"""Settings for the command line. They stay lean, because every command pays to load them."""

INSTALLED_APPS = ["rauf_site", "loops", "backlog", "projects"]

USE_I18N = False
USE_TZ = True
# Any zone here would be exported as TZ and change the local time of rauf and its agents.
TIME_ZONE = None
LOGGING_CONFIG = None
