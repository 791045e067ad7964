import os
from dataclasses import dataclass
from pathlib import Path

from edgekern._config.kinds import BOOL, BYTES, PATH, TEXT
from edgekern._config.option import computed_option, option


def _usual_folder() -> Path | None:
    # The XDG specification has a relative path ignored.
    if (base := Path(os.environ.get("XDG_CACHE_HOME", ""))).is_absolute():
        return base / "edgekern"
    try:
        return Path.home() / ".cache" / "edgekern"
    except RuntimeError:
        return None


@dataclass(frozen=True)
class Cache:
    """[The cache](cache.md) keeps what `run`, `tune` and launches build."""

    cache_dir: Path | None = computed_option(
        _usual_folder, "`$XDG_CACHE_HOME/edgekern` or `~/.cache/edgekern`", PATH, "Its folder."
    )
    cache_key_tag: str = option("", TEXT, "Part of every key, so a new tag starts afresh.")
    force_disable_caches: bool = option(
        False, BOOL, "Builds everything anew in a temporary folder.", is_forcible=True
    )
    cache_size_limit: int = option(
        4 << 30, BYTES, "Beyond it, the entries that were used longest ago are removed."
    )
