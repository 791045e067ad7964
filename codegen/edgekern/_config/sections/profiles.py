from dataclasses import dataclass
from pathlib import Path

from edgekern._config.kinds import PATH, matching, whole
from edgekern._config.option import option

_KEY = matching(
    r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}", "a name of up to 100 letters, digits, '_', '.' and '-'"
)


@dataclass(frozen=True)
class Profiles:
    """[Tuning](tuning.md) records its results in a profile."""

    job_id: str | None = option(None, _KEY, "Names the profile that is read and written.")
    pgo_extra_read_key: str | None = option(None, _KEY, "A further profile to read.")
    pgo_extra_write_key: str | None = option(None, _KEY, "A further profile to write.")
    profile_dir: Path = option(
        Path("edgekern-profiles"),
        PATH,
        "The folder of the profiles. The default lies beside the configuration file, or else "
        "in the current folder.",
    )
    tuning_trials: int = option(
        8, whole(0, 1000), "The most builds in which `tune` tries alternatives, many in each."
    )
