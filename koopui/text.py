"""Keeps users' text as text in Markdown, and words numbers."""

import re

_JOINER = "\u2060"


def markdown(text: object) -> str:
    """`text` with nothing in it that Streamlit would render, link or replace."""
    # Links, emoji and arrows are found after escapes are undone; an unseen joiner splits them.
    split = re.sub(r"[:@](?=\S)|www(?=\.)|[-<>](?=[->=])", rf"\g<0>{_JOINER}", str(text))
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(split.split()))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
