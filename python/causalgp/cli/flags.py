"""The library's messages name its Python options. In the command they name its flags."""

import re

_SAME_NAME = (
    "alpha", "better", "clusters", "control", "cost", "estimand", "event", "event_value", "exposure",
    "horizon", "kernel", "measure", "policy", "probability", "squares", "subgroups", "treated", "trim",
    "weights",
)  # fmt: skip
_FLAGS = {
    **{name: f"--{name.replace('_', '-')}" for name in _SAME_NAME},
    "identifiers": "--id",
    "n_jobs": "--jobs",
    "outcome": "--outcome-type",
    "random_state": "--seed",
    "sample_weight": "--weights",
}
_NAMES = "|".join(_FLAGS)
# Quoted text is the user's, and stays as it is. An apostrophe inside a word opens no quotation.
_MENTION = re.compile(
    rf"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?:the option )?`(?P<named>{_NAMES})=?`|"""
    rf"""(?<![\w-])(?<!--missing )(?P<set>{_NAMES})=(?P<valued>(?=[\w'"(-]))?"""
)


def with_flags(message: str) -> str:
    """`trim`, trim= and trim=0.1 become --trim, --trim and --trim 0.1."""

    def flag(mention: re.Match[str]) -> str:
        name = mention["named"] or mention["set"]
        return _FLAGS[name] + ("" if mention["valued"] is None else " ") if name else mention[0]

    return _MENTION.sub(flag, message)
