"""The one typed configuration. `edgekern.config` is its public face."""

from edgekern._config.kinds import parse_bytes
from edgekern._config.options import Options
from edgekern._config.scope import current, read_options

__all__ = ["Options", "current", "parse_bytes", "read_options"]
