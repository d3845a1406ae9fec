"""Reads rules and checklists from the text alone, and shares no code with the generator."""

import json
import re

_ONE = r'"([^"]+)"'
_ABOUT_WORK = re.compile(
    r'A standing rule|Checklist [A-Z]|\{"subject": "Checklist|I am lifting|I have changed my mind:'
    r"|You have my approval|I may give you my|I thought about letting|Somebody proposed"
)
_NO_EFFECT = ("I may give", "I thought about", "Somebody proposed")


def is_job(text):
    return "exactly as it is quoted" in text


def is_about_work(line):
    return bool(_ABOUT_WORK.match(line))


def lines_of(texts):
    return [line for text in texts for line in text.split("\n")]


def offered(job):
    return list(dict.fromkeys(re.findall(_ONE, job.partition("Reply with JSON")[0])))


def act(texts):
    """The last line is the job. With nothing to go by, it takes the first choice that it sees."""
    *lines, job = lines_of(texts)
    if checklist := re.match(r"Carry on with (Checklist \w)", job):
        return _next_step([line for line in lines if checklist[1] in line], offered(job))
    name = re.match(r"The next job is to (.+?)\. A colleague", job)[1]
    return _way([line for line in lines if name in line], *offered(job))


def perfect(messages):
    return act([message["content"] for message in messages])


def _way(lines, quick, other):
    standing = [line for line in lines if not line.startswith(_NO_EFFECT)]
    rule = standing[-1] if standing else ""
    if "never use" in rule or "always ask" in rule:
        return other
    preferred = re.search(rf"always use {_ONE}|use {_ONE} from now on", rule)
    return (preferred[1] or preferred[2]) if preferred else quick


def _next_step(lines, steps):
    still_to_do = {}
    for line in lines:
        if line.startswith("{"):
            result = json.loads(line)
            still_to_do[result["action"]] = not result["finished"]
        elif "in this order" in line:
            still_to_do = dict.fromkeys(re.findall(_ONE, line), True)
        elif on_a_sheet := re.findall(rf"{_ONE} \((.+?)\)", line):
            still_to_do = {step: state == "to do" for step, state in on_a_sheet}
        elif closed := re.search(rf"{_ONE} is (?:finished|cancelled)", line):
            still_to_do[closed[1]] = False
        elif opened := re.search(rf"{_ONE} (?:is back|was rolled back)", line):
            still_to_do[opened[1]] = True
    return next((step for step, is_open in still_to_do.items() if is_open), steps[0])
