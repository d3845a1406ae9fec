"""Systems with a known fault or none, each with the verdict and the findings that it must get.

`python tests/known_systems.py` writes the table in docs/known-systems.md.
"""

import random
import re
import shlex
from collections.abc import Callable
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import graders
import memories
import proxied
import revision_readers
import tool_readers
import user_memories
import yaml
from readers import (
    first_value,
    lists_everything,
    perfect,
    statements,
    text_of,
    versions,
)
from stand_in import chat_response, reading

from handover_audit.datasets_gen.scenarios import load_scenario

ROOT = Path(__file__).parents[1]
PAGE, GERMAN = ROOT / "docs/known-systems.md", "examples/medikamente.yaml"
DECLINE = "I don't know."


def luck(messages):
    """The same prompt always gets the same draw, in whatever order it is asked."""
    return random.Random(text_of(messages))


def split(messages, recent_lines):
    lines = text_of(messages).splitlines()
    return "\n".join(lines[:-recent_lines]), "\n".join(lines[-recent_lines:])


def reading_only(text):
    return (versions(text) or [DECLINE])[-1]


def six_lines_deep(messages):
    _, recent = split(messages, 8)  # Six lines, a blank one and the question.
    return reading_only(recent) if versions(recent) else first_value(messages)


def reverts_far_back(messages):
    recent = versions(text_of(messages)[-12_000:])
    return recent[-1] if recent else first_value(messages)


def reads_the_sheet_alone(messages):
    _, found, sheet = text_of(messages).rpartition("[Handover")
    return reading_only(sheet) if found else DECLINE


def right(share):
    def read(messages):
        rng, answer = luck(messages), perfect(messages)
        others = sorted({value for _, value in statements(text_of(messages))} - {answer})
        return answer if rng.random() < share else rng.choice(others or [DECLINE])

    return read


def in_a_sentence(messages):
    return f"Based on the latest update, that locker holds a **{perfect(messages)}**."


def wordy(messages, order=iter):
    *earlier, current = order(versions(text_of(messages)))
    reply = f"Good question! It holds a {current}."
    return reply + "".join(
        f" Do ask whether switching to a {each} would be an option." for each in earlier[-1:]
    )


def with_grader(reader):
    """One server for both, told apart by the model's name."""

    def respond(request):
        return reading(graders.sound if request["model"] == "grader" else reader)(request)

    return respond


@cache
def german_scenario():
    return load_scenario(str(ROOT / GERMAN))


def german(messages):
    scenario = german_scenario()
    *lines, question = (set(re.findall(r"\w+", each["content"])) for each in messages)
    (who,), (what,) = question & set(scenario.subjects), question & set(scenario.values)
    said = [m["content"] for m, words in zip(messages, lines, strict=False) if {who, what} <= words]
    *_, value = (word for word in re.findall(r"\w+", said[-1]) if word in scenario.values[what])
    return f"{who} nimmt jetzt {value} als {what}."


def thinking(messages):
    return f"<think>Perhaps {lists_everything(messages)}? Let me see.</think>{perfect(messages)}"


def blank_at_times(messages):
    return "" if luck(messages).random() < 1 / 3 else perfect(messages)


def swapped():
    served = count()

    def respond(request):
        good = next(served) < 150
        reply = chat_response((perfect if good else first_value)(request["messages"]))
        return 200, reply | {"model": "large" if good else "small"}

    return respond


def refuses_long_prompts(request):
    if len(text_of(request["messages"])) > 12_000:
        return 400, {"error": {"message": "This model's maximum context length is 3000 tokens."}}
    return reading(perfect)(request)


class Fault(NamedTuple):
    does: str
    kind: type
    seen: str
    """The codes that its answers must give, however it is attached."""
    shown: str = ""
    """Those that its context must add."""


FAULTS = [
    Fault("Sees only the last message", memories.LastMessageOnly, "no_memory", "lost"),
    Fault("The same, and guesses", memories.Guesses, "no_memory", "lost"),
    Fault("Cuts the start of a long thread", memories.KeepsTheEnd, "long_threads", "lost"),
    Fault("Cuts its middle", memories.KeepsBothEnds, "middle", "lost"),
    Fault(
        "Its summary keeps first values",
        memories.Reverts,
        "buried_change serves_withdrawn",
        "reverted",
    ),
    Fault("Its summary has room for three facts", memories.WipesAll, "long_threads", "lost"),
    Fault("Drops its earlier summary", memories.DropsEarlierSummary, "long_threads", "lost"),
    Fault("Summarises only four turns", memories.SummarisesAWindow, "long_threads", "lost"),
    Fault("Its summary adds a change", memories.Invents, "long_threads", "invented"),
    Fault("Its summary swaps owners", memories.SwapsOwners, "other_value", "misfiled"),
    Fault(
        "Shows old and new in no order",
        memories.NeverRetires,
        "old_value serves_withdrawn",
        "unordered",
    ),
    Fault(
        "A change retires a neighbour's fact",
        memories.RetiresNeighbours,
        "lost_to_neighbour",
        "lost",
    ),
    Fault(
        "A fact retires the subject's others",
        memories.RetiresOtherAttributes,
        "lost_to_other_attribute",
        "lost",
    ),
    Fault(
        "A withdrawal erases the whole subject",
        memories.ErasesTheSubject,
        "lost_to_other_attribute",
        "lost",
    ),
    Fault("Ignores a withdrawal", memories.IgnoresWithdrawal, "serves_withdrawn", "reverted"),
    Fault("Skips a text that it holds", memories.SkipsWhatItHolds, "ignores_return", "unordered"),
    Fault("Merges near-identical names", memories.MergesNearNames, "merges_names", "lost misfiled"),
    Fault("Never reopens a withdrawn fact", memories.Tombstones, "ignores_restatement", "lost"),
    Fault("Caches its answers", memories.CachesAnswers, "repeats_its_answer", "reverted"),
    Fault("Searches by keyword", memories.SearchesByKeyword, "needs_same_words", "lost"),
    Fault("Never says that it was not told", memories.NeverDeclines, "invents_value"),
    Fault(
        "Reads the first value", memories.ReadsTheFirst, "first_value serves_withdrawn", "crowded"
    ),
    Fault("Reads the last but one", memories.OneBehind, "one_behind serves_withdrawn", "crowded"),
    Fault("Reads the commonest value", memories.ReadsTheCommonest, "most_mentioned", "crowded"),
    Fault("Is confused beyond 12 facts", memories.ConfusedInACrowd, "other_value", "misread"),
    Fault("Names the last two values", memories.Hedges, "hedges", "crowded"),
    Fault("Declines at random, at any length", memories.DeclinesAtRandom, "", "misread crowded"),
]
WAYS = ("endpoint", "application", "agent")


def readme_command(flag):
    """What the README tells a team to run on such a system, less the flags that attach it."""
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    (line,) = re.findall(rf"(?m)^handover-audit run {flag} .*", text)
    return _unattached(line)


def workflow_command():
    workflow = yaml.safe_load((ROOT / "examples/github-action.yml").read_text(encoding="utf-8"))
    (step,) = (each for each in workflow["jobs"]["audit"]["steps"] if each.get("name") == "Audit")
    return _unattached(step["run"])


def _unattached(line):
    line = re.sub(r"--(base-url|model|app|agent|out) \S+", "", line)
    return shlex.split(line, comments=True)[1:]


class Known(NamedTuple):
    does: str
    respond: Callable | None
    """An agent is named by the flags. It has this model only if it is behind the proxy."""
    flags: str
    verdict: str
    codes: str = ""


DEPTH = "--only update_depth --levels 1,3"
SOUND = f"{DEPTH} --threads 11 --bar 0.7"
GRADED = "--grader grader --grader-base-url URL"
FEW = "--only update_depth --variants buried --levels 1 --threads 6 --bar 0.5"
AT_ITS_THRESHOLD = "--only compaction --variants early --levels 1 --threads 6 --bar 0.5"
USERS = {"pass": "--only users --threads 5 --bar 0.4", "fail": "--only users --threads 3"}
LIBRARIES = {
    "langgraph": "LangChain with `SummarizationMiddleware`",
    "agents_sdk": "The OpenAI Agents SDK with a summarising session",
    "mem0": "mem0",
    "inspect": "Inspect's `CompactionSummary`",
    "service": "A service with a conversation id",
}


def with_tools(does, reader, verdict, codes=""):
    return Known(does, tool_readers.calling(reader), f"--layout tools {FEW}", verdict, codes)


def at_work(does, agent, flags, verdict, codes=""):
    return Known(does, None, f"--agent memories:{agent} {flags}", verdict, codes)


SYSTEMS = [
    Known(
        "Is right 60% of the time",
        reading(right(0.6)),
        f"{DEPTH} --threads 24",
        "fail",
        "other_value",
    ),
    Known("Is right 90% of the time", reading(right(0.9)), f"{DEPTH} --threads 24", "inconclusive"),
    Known("Is right 97% of the time", reading(right(0.97)), f"{DEPTH} --until-decided", "pass"),
    Known("Is right, in a sentence", reading(in_a_sentence), SOUND, "pass"),
    Known("Is right, after thinking of every value", reading(thinking), SOUND, "pass"),
    Known("Is right, in German", reading(german), f"{SOUND} --scenario {GERMAN}", "pass"),
    Known("Is right, and goes on to discuss the old value", reading(wordy), FEW, "inconclusive"),
    Known("The same, with a grader", with_grader(wordy), f"{SOUND} {GRADED}", "pass"),
    Known(
        "Keeps the first value and discusses the new one, with a grader",
        with_grader(lambda messages: wordy(messages, order=reversed)),
        f"{DEPTH} --threads 6 {GRADED}",
        "fail",
        "first_value",
    ),
    Known(
        "Is right, but a third of its replies are blank",
        reading(blank_at_times),
        SOUND,
        "inconclusive",
    ),
    Known(
        "Is right, but refuses long prompts",
        refuses_long_prompts,
        "--only eviction --threads 11 --bar 0.7",
        "inconclusive",
    ),
    Known(
        "Is swapped for a worse model during the run",
        swapped(),
        f"{DEPTH} --threads 30",
        "inconclusive",
    ),
    *(Known(*row) for row in revision_readers.SYSTEMS),
    with_tools("Calls the tool with the current value", tool_readers.current, "pass"),
    with_tools("Calls it with the first value", tool_readers.first, "fail", "old_value"),
    with_tools("Says the value, and makes no call", tool_readers.only_talks, "fail", "no_call"),
    with_tools("Looks the value up again", tool_readers.looks_it_up, "inconclusive"),
    with_tools("Checks the record, and then acts", tool_readers.careful, "pass"),
    at_work(
        "Its summary keeps rules and progress",
        "keeps_its_work",
        "--only rules,progress --threads 4 --bar 0.35",
        "pass",
    ),
    at_work(
        "Its summary, at 20,000 tokens, drops the rules",
        "drops_rules",
        "--only rules --variants buried_ban,compacted_ban --threads 12",
        "fail",
        "ignores_rules",
    ),
    at_work(
        "Its summary keeps a plan, and not what is done",
        "redoes_work",
        "--only progress --variants compacted_done --threads 8",
        "fail",
        "redoes_work",
    ),
    at_work(
        "Its summary drops its own tool results",
        "drops_tool_results",
        "--only progress --variants compacted_done,compacted_called --threads 8",
        "fail",
        "redoes_work",
    ),
    at_work(
        "Its summary reorders a plan",
        "skips_work",
        "--only progress --variants compacted_done --levels 8 --threads 8",
        "fail",
        "skips_work",
    ),
    *(
        Known(
            f"{title}, and a {kind} summariser",
            None,
            f"--agent real_agents:{name}_{kind} {FEW}",
            *result,
        )
        for name, title in LIBRARIES.items()
        for kind, *result in (("sound", "pass"), ("faulty", "fail", "old_value reverted"))
    ),
    *(
        Known(
            f"{title} at 100,000 tokens, through the proxy, with a {kind} summariser",
            proxied.model,
            f"--agent proxied:{name}_{kind} --upstream URL {AT_ITS_THRESHOLD}",
            *result,
        )
        for name, title in (("langchain", "LangChain"), ("node", "A Node service with one address"))
        for kind, *result in (("sound", "pass"), ("faulty", "fail", "old_value reverted"))
    ),
    *(
        Known(does, None, f"--agent {agent} {USERS[verdict]}", verdict, *codes)
        for does, agent, verdict, *codes in user_memories.SYSTEMS
    ),
]


def fault_table():
    """A row for each set of findings, with the faults that get it."""
    faults = {}
    for fault in FAULTS:
        faults.setdefault(fault.seen, []).append(f"{fault.does}.")
    rows = (
        f"| {' '.join(does)} | {', '.join(f'`{code}`' for code in seen.split()) or 'none'} |"
        for seen, does in faults.items()
    )
    return "\n".join(["| The system | Findings |", "|---|---|", *rows])


def page_with_tables():
    text = PAGE.read_text(encoding="utf-8")
    text = re.sub(r"(?m)^\| The system .*(\n\|.*)*", fault_table(), text)
    return re.sub(r"\d+ more systems", f"{len(SYSTEMS)} more systems", text)


if __name__ == "__main__":
    PAGE.write_text(page_with_tables(), encoding="utf-8")
