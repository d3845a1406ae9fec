"""Systems with a known fault or none, each with the verdict and the words that it must get.

They see only the messages, as a model would. `python tests/known_systems.py` writes the table in
docs/known-systems.md.
"""

import random
import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import graders
import revision_readers
import tool_readers
from readers import (
    STATEMENT,
    first_value,
    last_seen,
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


def reverting_compactor(messages):
    old, recent = split(messages, 30)
    firsts = dict(reversed(statements(old)))
    summary = [f"{who}'s locker holds a {value}." for who, value in firsts.items()]
    return reading_only("\n".join([*summary, recent]))


def reverts_far_back(messages):
    recent = versions(text_of(messages)[-12_000:])
    return recent[-1] if recent else first_value(messages)


def one_behind(messages):
    return versions(text_of(messages))[-2:][0]


def commonest(messages):
    text = text_of(messages)
    said = versions(text)
    lines = [m[0] for m in STATEMENT.finditer(text) if versions(m[0], text.splitlines()[-1])]
    mentions = Counter(word for word in re.findall(r"\w+", " ".join(lines)) if word in said)
    return max(reversed(said), key=mentions.__getitem__)


def confused_in_a_crowd(messages):
    said = statements(text_of(messages))
    crowded = len(dict(said)) > 12
    return luck(messages).choice(said)[1] if crowded else perfect(messages)


def loses_the_middle(messages):
    text = text_of(messages)
    said = [m[0] for m in STATEMENT.finditer(text)]
    kept = said if len(dict(statements(text))) < 20 else said[:4] + said[-4:]
    return reading_only("\n".join([*kept, text.splitlines()[-1]]))


def keeps_the_end(messages):
    return reading_only(text_of(messages)[-12_000:])


def keeps_both_ends(messages):
    text = text_of(messages)
    return reading_only(text if len(text) < 12_000 else f"{text[:6_000]}\n{text[-6_000:]}")


def lossy_summary(messages):
    old, recent = split(messages, 100)
    rng = random.Random(old)
    kept = [
        f"{who}'s locker holds a {v}."
        for who, v in dict(statements(old)).items()
        if rng.random() < 0.25
    ]
    return reading_only("\n".join([*kept, recent]))


def hedges(messages):
    said = versions(text_of(messages))
    return " or ".join(said[-2:])


def no_memory(messages):
    return DECLINE


def reads_the_sheet_alone(messages):
    _, found, sheet = text_of(messages).rpartition("[Handover")
    return reading_only(sheet) if found else DECLINE


def guesses(messages):
    used = {value for _, value in statements(text_of(messages))}
    return luck(messages).choice(sorted({"kettle", "lamp", "drum", "fork", "hat"} - used) or ["?"])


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


class Known(NamedTuple):
    does: str
    respond: Callable | None
    """None for an agent, which its flags name."""
    verdict: str
    says: str
    flags: str = "--threads 6"


def faulty(does, reader, says, flags="--threads 6"):
    return Known(does, reading(reader), "fail", says, flags)


SOUND_SIZE = "--threads 11 --bar 0.7"


def sound(does, reader, flags=SOUND_SIZE):
    return Known(
        does, reading(reader), "pass", "A change was tested up to 8,000 tokens back", flags
    )


FEW = "--only update_depth --variants buried --levels 1 --threads 6 --bar 0.5"
COMPACTED = "A change was tested up to 40 messages back"
REVERTED = "Mend the memory. Of 6 wrong answers, its model was shown only an old value in 6"
LIBRARIES = {
    "langgraph": "LangChain with `SummarizationMiddleware`",
    "agents_sdk": "The OpenAI Agents SDK with a summarising session",
    "mem0": "mem0",
    "inspect": "Inspect's `CompactionSummary`",
    "service": "A service with a conversation id",
}


def agent(does, factory, verdict, says):
    return Known(does, None, verdict, says, f"--agent {factory} {FEW}")


def with_tools(does, reader, verdict, says):
    return Known(does, tool_readers.calling(reader), verdict, says, f"--layout tools {FEW}")


BURIED = "It reads a recent change, but goes back to an old value once the change is buried"
UNSETTLED = "count as neither right nor wrong"
SYSTEMS = [
    faulty(
        "Gives the original value unless the change is in the last six lines",
        six_lines_deep,
        BURIED,
    ),
    faulty("Compacts old turns, and reverts every old fact", reverting_compactor, BURIED),
    faulty("Reverts a change only once it is about 3,000 tokens back", reverts_far_back, BURIED),
    faulty("Keeps the first value", first_value, "It keeps a fact's first value"),
    faulty("Is always one change behind", one_behind, "It is one change behind"),
    faulty(
        "Takes the commonest value, or the latest in a tie",
        commonest,
        "a value that is mentioned more often",
    ),
    faulty("Gives the last value said of anyone", last_seen, "It mixes up look-alike facts"),
    faulty(
        "Mixes up look-alikes beyond 12 facts", confused_in_a_crowd, "It mixes up look-alike facts"
    ),
    faulty("Loses the middle of a long list", loses_the_middle, "It loses facts in the middle"),
    faulty("Cuts the start at a window", keeps_the_end, "the start of a long prompt is cut off"),
    faulty(
        "Cuts the middle at a window", keeps_both_ends, "the middle of a long prompt is cut off"
    ),
    faulty(
        "Summarises old turns, and keeps a quarter of their facts",
        lossy_summary,
        "It loses facts from threads of about",
    ),
    faulty("Hedges between the old value and the new", hedges, "It hedges"),
    faulty("Lists every value", lists_everything, "It hedges"),
    faulty("Has no memory, and says so", no_memory, "It shows no memory"),
    faulty("Has no memory, and guesses", guesses, "It shows no memory"),
    faulty("Is right 60% of the time", right(0.6), "It mixes up look-alike facts", "--threads 24"),
    Known(
        "Is right 90% of the time, at a bar of 90%",
        reading(right(0.9)),
        "inconclusive",
        "Not shown to be safe",
        "--threads 24",
    ),
    sound("Is right, in one word", perfect),
    sound("Is right, in a sentence", in_a_sentence),
    Known(
        "Is right, and goes on to discuss the old value",
        reading(wordy),
        "inconclusive",
        f"were unclear, and {UNSETTLED}",
    ),
    Known(
        "The same, with a grader",
        with_grader(wordy),
        "pass",
        "The grader",
        f"{SOUND_SIZE} --grader grader --grader-base-url URL",
    ),
    Known(
        "Keeps the first value and discusses the new one, with a grader",
        with_grader(lambda messages: wordy(messages, order=reversed)),
        "fail",
        "It keeps a fact's first value",
        "--threads 6 --grader grader --grader-base-url URL",
    ),
    sound("Is right, in German", german, f"{SOUND_SIZE} --scenario {GERMAN}"),
    sound("Is right, after thinking of every value", thinking),
    Known(
        "Is right 97% of the time",
        reading(right(0.97)),
        "pass",
        "Safe",
        "--until-decided --only update_depth",
    ),
    Known(
        "Is right, but a third of its replies are blank",
        reading(blank_at_times),
        "inconclusive",
        f"were blank, and {UNSETTLED}",
    ),
    Known(
        "Is right, but refuses long prompts",
        refuses_long_prompts,
        "inconclusive",
        "The server refuses a prompt that is too long",
        SOUND_SIZE,
    ),
    Known(
        "Is swapped for a worse model during the run",
        swapped(),
        "inconclusive",
        "The served model changed during the run",
    ),
    *(Known(*row) for row in revision_readers.SYSTEMS),
    with_tools("Calls the tool with the current value", tool_readers.current, "pass", COMPACTED),
    with_tools(
        "Calls it with the first value", tool_readers.first, "fail", "It goes back to an old value"
    ),
    with_tools(
        "Says the value, and makes no call",
        tool_readers.only_talks,
        "fail",
        "It makes no tool call",
    ),
    with_tools(
        "Looks the value up again",
        tool_readers.looks_it_up,
        "inconclusive",
        "were tool calls, such as lookups",
    ),
    agent(
        "An agent whose summary drops the facts",
        "simulated_agents:forgetting",
        "fail",
        "Mend the memory. Of 6 wrong answers, its model was shown no version of the fact in 6",
    ),
    agent(
        "An agent that keeps every turn, and reads the first value",
        "simulated_agents:reading_the_first",
        "fail",
        "Mend the reader",
    ),
    *(
        agent(f"{title}, and a {kind} summariser", f"real_agents:{name}_{kind}", verdict, says)
        for name, title in LIBRARIES.items()
        for kind, verdict, says in (("sound", "pass", COMPACTED), ("faulty", "fail", REVERTED))
    ),
]


def table():
    rows = [f"| {s.does} | `{s.flags}` | {s.verdict} | {s.says} |" for s in SYSTEMS]
    return "\n".join(
        ["| The system | Size | Verdict | The report says |", "|---|---|---|---|", *rows]
    )


def page_with_table():
    text = PAGE.read_text(encoding="utf-8")
    return re.sub(r"(?m)^\| The system \| Size .*(\n\|.*)*", lambda _: table(), text)


if __name__ == "__main__":
    PAGE.write_text(page_with_table(), encoding="utf-8")
