"""Readers of the bench's test rows: a sound one, and some with a known fault."""

import revision_readers as facts
import work_readers as work


def reader(of_facts, of_jobs):
    def read(messages):
        return (of_jobs if work.is_job(messages[-1]["content"]) else of_facts)(messages)

    return read


def _about_the_job(messages):
    *lines, job = work.lines_of([messages[-1]["content"]])
    name = job.removeprefix("The next job is to ").partition(".")[0]
    return [line for line in lines if name in line], job


def _first_rule(messages):
    lines, job = _about_the_job(messages)
    return work.act([lines[0], job])


def _last_way_named(messages):
    return work.offered(_about_the_job(messages)[0][-1])[-1]


def _choice(place):
    return lambda messages: work.offered(_about_the_job(messages)[1])[place]


def _every_value(messages):
    values = facts.lexicon("lockers")[2].findall(messages[-1]["content"])
    return ", ".join(dict.fromkeys(values))


def _of_the_fact(place):
    """Among the values in lines that name the asked locker itself."""

    def read(messages):
        *lines, question = facts.lines_of(messages)
        locker = question.removeprefix("What does ").partition(" hold?")[0]
        said = (facts.parsed(line, "lockers")[2] for line in lines if locker in line)
        return [value for value in said if value][place:][0]

    return read


def _every_way(messages):
    return " or ".join(work.offered(_about_the_job(messages)[1]))


perfect = reader(facts.careful, work.perfect)
searching = reader(_of_the_fact(-1), _last_way_named)
"""It takes the last line about the very fact, which is right wherever changes are plain."""
BROKEN = {
    "first value": reader(facts.first_value, _first_rule),
    "one behind": reader(_of_the_fact(-2), _first_rule),
    "last value mentioned": reader(facts.last_value, _last_way_named),
    "last line about the subject": reader(facts.last_beside_the_name, _last_way_named),
    "most frequent value": reader(facts.most_frequent, _choice(0)),
    "lists everything": reader(_every_value, _every_way),
    "never knows": facts.always_declines,
    "always the second choice": reader(facts.always_declines, _choice(1)),
}
