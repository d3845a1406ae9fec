"""Facts and questions for benchmarks/memory.py. Everything written out here is model-written.

The calibration set shares no subject, attribute or wording with the shipped scenarios, on which
the thresholds are then measured.
"""

import random
from dataclasses import dataclass

from handover_audit.datasets_gen.filler.phrases import read_templates
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.handover.changes import Key
from handover_audit.handover.framing import fill
from handover_audit.handover.sheet import Sheet

CALIBRATION_SUBJECTS = ["Aurelio", "Birgitta", "Caspian", "Dagny", "Evander", "Fenella"]
CALIBRATION_STRANGERS = ["Gawain", "Hesper", "Ignatius", "Jolanda", "Leopold", "Morwenna"]
CALIBRATION_DIRECT = [
    "Tell me {subject}'s {attribute}.",
    "Do we know the {attribute} of {subject}?",
    "Which {attribute} did {subject} mention last?",
]
# attribute: (value, an indirect question about {subject}, the same need in the first person)
CALIBRATION_FACTS = {
    "allergy": (
        "peanuts",
        "I am cooking satay for {subject}. Is that safe?",
        "Is satay sauce safe for me to eat?",
    ),
    "home city": (
        "Lisbon",
        "Which airport is closest for {subject}?",
        "Recommend a museum near where I live.",
    ),
    "car": (
        "a Volvo estate",
        "{subject} needs new tyres. What do I tell the garage?",
        "Which tyres should I order from the garage?",
    ),
    "employer": (
        "the city library",
        "Who pays {subject} a salary?",
        "Draft a note to my boss to ask for leave.",
    ),
    "pet": (
        "a beagle",
        "{subject} is away. Which animal do I have to feed?",
        "What should I ask the vet tomorrow?",
    ),
    "diet": (
        "vegan",
        "Would {subject} enjoy a steak house?",
        "Suggest something for my dinner tonight.",
    ),
    "birthday": (
        "the ninth of March",
        "When should {subject} get a cake and candles?",
        "How many days until I turn a year older?",
    ),
    "phone model": (
        "a Pixel 8",
        "Which charger should I pack for {subject}?",
        "How do I take a screenshot?",
    ),
    "native language": (
        "Polish",
        "{subject} needs an interpreter. Whom do I book?",
        "Translate this letter into my mother tongue.",
    ),
    "shoe size": (
        "42",
        "I am hiring skates for {subject}. Which pair?",
        "Which hiking boots would fit me?",
    ),
}
CALIBRATION_UNRELATED = [
    "What is the capital of Peru?",
    "Explain how a binary search works.",
    "Write a haiku about autumn.",
    "Who painted the ceiling of the Sistine Chapel?",
    "What is 17 times 23?",
    "Why is the sky blue?",
    "Thanks, that is all for now.",
    "Tell me a joke.",
    "How do volcanoes form?",
    "Summarise the plot of Hamlet.",
    "How far away is the moon?",
    "What are the rules of chess?",
    "Good morning!",
    "How does inflation affect bond prices?",
    "Fix the typo in this sentence.",
    "When did the Roman Empire fall?",
    "What does a compiler do?",
    "Give me a synonym for quick.",
    "How many strings has a cello?",
    "Could you make that shorter?",
]

# For measuring only. attribute: (a need in the first person, and one that names nobody)
UNNAMED = {
    "blood thinner": ("Can I have a tooth pulled next week?", "Is ibuprofen OK for a headache?"),
    "statin": ("What do I take for cholesterol?", "Is grapefruit juice safe to drink?"),
    "blood pressure medicine": ("I get dizzy on standing up.", "The cuff shows 170 over 100."),
    "diabetes medicine": ("I must fast before a scan.", "Glucose has been high all week."),
    "heartburn medicine": ("My chest burns after dinner.", "What helps with acid at night?"),
    "antidepressant": ("Can I try St John's wort for my mood?", "Feeling low again today."),
    "antihistamine": ("I cannot stop sneezing.", "The pollen count is high today."),
    "glaucoma medicine": ("I ran out of eye drops.", "The optician asks about drops."),
    "delivery address": ("Where will my parcel go?", "Send the spare part by courier."),
    "plan": ("What will I be billed for?", "When does the subscription renew?"),
    "order number": ("Where has my purchase got to?", "Start a return, please."),
}


@dataclass(frozen=True)
class Question:
    text: str
    key: Key


def calibration_sheet(subjects: list[str]) -> Sheet:
    sheet = Sheet()
    for subject in subjects:
        for attribute, (value, _, _) in CALIBRATION_FACTS.items():
            sheet.set(subject, attribute, value)
    return sheet


def calibration_direct(subjects: list[str]) -> list[Question]:
    return [
        Question(fill(template, subject=subject, attribute=attribute), (subject, attribute))
        for subject in subjects
        for attribute in CALIBRATION_FACTS
        for template in CALIBRATION_DIRECT
    ]


def scenario_sheet(scenario: Scenario, facts: int, rng: random.Random) -> tuple[Sheet, list[str]]:
    """A sheet that holds every attribute of its subjects, and the subjects that it leaves out."""
    first, more = list(scenario.subjects), list(scenario.more_subjects)
    rng.shuffle(first)
    rng.shuffle(more)
    subjects = first + more
    sheet = Sheet({each.name: each.wording.state[0] for each in scenario.attributes})
    for index in range(facts):
        person, turn = divmod(index, len(scenario.attributes))
        attribute = scenario.attributes[turn]
        sheet.set(subjects[person], attribute.name, rng.choice(attribute.values).name)
    return sheet, subjects[person + 1 :]


def ask(scenario: Scenario, key: Key, kind: str, rng: random.Random) -> Question:
    """`kind` is question, paraphrase or indirect."""
    template = rng.choice(getattr(scenario.attribute(key[1]).wording, kind))
    return Question(fill(template, subject=key[0], attribute=key[1]), key)


def small_talk(rng: random.Random) -> list[str]:
    """One wording of each exchange in the shipped filler, which concerns no scenario."""
    return [rng.choice(list(lines)).split(" >> ")[0] for lines in read_templates("exchanges")]
