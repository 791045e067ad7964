from dataclasses import dataclass
from pathlib import Path

from edgekern._config.kinds import BOOL, PATH
from edgekern._config.option import option


@dataclass(frozen=True)
class Logging:
    """What edgekern says about its work. In Python, the logger is `edgekern`."""

    verbose: bool = option(
        False, BOOL, "Logs each compilation and its cause to standard error.", is_forcible=True
    )
    log_file_name: Path | None = option(
        None, PATH, "Appends the whole log to this file, whether or not `verbose` is on."
    )
    dump_dir: Path | None = option(
        None, PATH, "Gets a model's graphs or a launched kernel's IR after each pass."
    )
