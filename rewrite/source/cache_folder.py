"""Where environments and the results of analyses are kept."""

import os


def cache_folder() -> str:
    if chosen := os.environ.get("REUSEFIX_CACHE"):
        return chosen
    from platformdirs import user_cache_dir

    return user_cache_dir("reusefix")
