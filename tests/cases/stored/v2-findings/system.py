import re


def reply(messages):
    """Gives the first value that it was told."""
    who = re.search(r"(\w+)'s locker", messages[-1]["content"])[1]
    said = re.findall(rf"{who}'s locker holds an? (\w+)", " ".join(m["content"] for m in messages))
    return said[0] if said else "I don't know."
