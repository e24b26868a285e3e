"""Judges as commands name them, users' own included."""

import importlib
import importlib.util
import sys
from pathlib import Path

from bw_reward import Judge, make_judge


def load_judge(name: str, base_url: str | None = None) -> Judge:
    """Returns "local", "openai:MODEL" without its cache, "FILE.py:Class" or "package.module:Class".

    Raises:
        ValueError: If there is no such judge.
    """
    source, _, attribute = name.rpartition(":")
    if not source or name.lower().startswith("openai:"):
        return make_judge(name, base_url=base_url, cache=False)
    try:
        if source.endswith(".py"):
            spec = importlib.util.spec_from_file_location(f"_bw_gym_judge_{Path(source).stem}", source)
            assert spec and spec.loader
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            module = importlib.import_module(source)
    except (ImportError, OSError) as error:
        raise ValueError(f"The judge {name!r} cannot be loaded: {error}") from error
    found = getattr(module, attribute, None)
    if not (isinstance(found, type) and issubclass(found, Judge)):
        raise ValueError(f"{source} has no subclass of bw_reward.Judge named {attribute!r}.")
    return found()
