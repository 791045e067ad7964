"""A profile as JSON, in an order that depends only on what it holds.

The reader refuses whatever the writer would drop, so that rewriting a file loses nothing.
"""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import asdict, astuple, fields
from typing import Any

from edgekern.errors import Diagnostic, EdgekernError, Location
from edgekern.profiles.records import KernelRecord, ModelRecord, Profile, Subject

VERSION = 1
_VERSION_KEY = "edgekern_profile"
_SUBJECT = [field.name for field in fields(Subject)]
# A list or a dictionary of one type stands for any number of items. `int` is never negative.
_KERNEL = {"name": str, "fingerprint": str, "dynamic": [str], "configurations": {str: str}}
_MODEL = {
    **dict.fromkeys(_SUBJECT, str),
    "threads": int,
    "choices": {str: str},
    "step_nanoseconds": {str: int},
}
_FILE = {_VERSION_KEY: int, "kernels": [_KERNEL], "models": [_MODEL]}
_KINDS = {str: "text", int: "a whole number", list: "a list", dict: "an object"}


class UnreadableProfile(EdgekernError):
    pass


def to_text(profile: Profile) -> str:
    kernels = [
        {
            "name": record.name,
            "fingerprint": record.fingerprint,
            "dynamic": sorted(record.dynamic),
            "configurations": dict(sorted(record.configurations.items())),
        }
        for _, record in sorted(profile.kernels.items())
    ]
    models = [
        {
            **asdict(record.subject),
            "threads": record.threads,
            "choices": dict(sorted(record.choices.items())),
            "step_nanoseconds": dict(sorted(record.step_nanoseconds.items())),
        }
        for record in sorted(profile.models.values(), key=lambda record: astuple(record.subject))
    ]
    document = {_VERSION_KEY: VERSION, "kernels": kernels, "models": models}
    return json.dumps(document, indent=2) + "\n"


def from_bytes(data: bytes, path: str) -> Profile:
    location, hint = Location(path), "restore the file, or delete it"
    try:
        document = json.loads(data, object_pairs_hook=_without_repeats)
        version = document.get(_VERSION_KEY) if isinstance(document, dict) else None
        if type(version) is not int or version <= VERSION:
            return _profile(document)
        message = f"the profile has version {version}, and this edgekern reads version {VERSION}"
        hint = "upgrade edgekern, or use another job_id"
    except json.JSONDecodeError as error:
        message = f"the profile is damaged: {error.msg.removesuffix(' at')}"
        location = Location(path, error.lineno, error.colno)
    except (ValueError, RecursionError) as error:
        message = f"the profile is damaged: {error}"
    raise UnreadableProfile(Diagnostic(message, location, hint))


def _profile(document: Any) -> Profile:
    _check(document, _FILE, "")
    if document[_VERSION_KEY] != VERSION:
        raise ValueError(f"there is no version {document[_VERSION_KEY]}")
    profile = Profile()
    for kernel in document["kernels"]:
        profile.add(KernelRecord(**{**kernel, "dynamic": frozenset(kernel["dynamic"])}))
    for model in document["models"]:
        subject = Subject(*map(model.pop, _SUBJECT))
        if subject.identity in profile.models:
            raise ValueError(f"it has two tunings of {subject.model} for {subject.target}")
        profile.add(ModelRecord(subject, **model))
    return profile


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"an object has the key '{key}' twice")
    return dict(pairs)


def _check(value: Any, form: Any, place: str) -> None:
    kind: Any = form if isinstance(form, type) else type(form)
    name = place.lstrip(".") or "it"
    if type(value) is not kind or (kind is int and not 0 <= value < 1 << 63):
        raise ValueError(f"{name} must be {_KINDS[kind]}")
    if kind is list:
        for index, item in enumerate(value):
            _check(item, form[0], f"{place}[{index}]")
    elif kind is dict and str in form:
        for key, item in value.items():
            _check(item, form[str], f"{place}['{key}']")
    elif kind is dict:
        for key in {**form, **value}:
            if key not in form or key not in value:
                raise ValueError(f"{name} has {'no' if key in form else 'the unknown'} key '{key}'")
            _check(value[key], form[key], f"{place}.{key}")
