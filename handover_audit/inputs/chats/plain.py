"""Reads plain text: WhatsApp's export, a pasted chat, or else one message a line."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from handover_audit.errors import InputError
from handover_audit.inputs.chats.message import SYSTEM, ChatExport, speaking_role, tidy
from handover_audit.inputs.chats.senders import (
    CLOCK,
    FEWEST_TURNS,
    STAMP,
    TAB,
    Header,
    find_headers,
    is_everyday,
    is_full_name,
    is_heading,
    looks_like_a_name,
    name_in,
    split_label,
)

_DOCUMENT = re.compile(r"<!doctype|<html|<\?xml|\{\\rtf|%PDF-|WEBVTT", re.I)
_CUE = re.compile(r"[\d:.,]+ --> [\d:.,]+")
_MARKUP = re.compile(r"</(?:b|strong|span|div|p|td)>")
_TABLES = (".csv", ".tsv")
_ADVICE = "Use the app's own export, or start each message with `Name: `."

# WhatsApp's times only mark where a message starts, so the order of a date is no matter.
_DATE = r"\d{1,4}[./-] ?(?:\d{1,2}|[^\W\d_]{3,4})[./-] ?\d{1,4}\.?"
_CLOCK = r"\d{1,2}(?:[:.]| ?h ?)\d\d(?:[:.]\d\d)?"
# What languages put around a clock time: "PM", "p. m.", "à", "kl.", "下午", "in the evening".
_WORDS = r"[^\d\[\]:-]{0,20}?"
_STAMP = rf"(?:{_DATE}[^\d\[\]:]{{1,20}}{_CLOCK}{_WORDS}|{_CLOCK}{_WORDS}{_DATE})"
_START = re.compile(rf"\[{_STAMP}\]:? ?|{_STAMP}(?: [-\u2013](?: |$)|: (?=[^:]{{1,80}}:|[^:]*$))")
_SENDER = re.compile(r'~? ?([^:"\u201c\u201e\u00ab]{1,80}?) ?(?::(?: |$|(?!//|(?<=\d:)\d))|\uff1a)')

# iOS starts the text of every notice and placeholder with a left-to-right mark, in any language.
_MARKED_BY_IOS = re.compile(r"\][^:]*:\s*\u200e")
_MENTION = re.compile("@\u2068~?([^\u2068\u2069]{1,80})\u2069")
_ENCRYPTION_NOTICE = re.compile(r"messages (?:and calls|to this \w+) are .*end-to-end", re.I)
_EVENT = re.compile(r" (?:changed (?:the|this|their|to)|created (?:this )?group|pinned a) ")
_MEDIA = re.compile(
    r"^<[^<>\n]*>$|<attached: [^<>\n]{0,300}>|<This message was edited>$"
    r"|\b(?:image|video|audio|sticker|GIF|document|Contact card) omitted$"
    r"|^.*\.(?:jpe?g|png|webp|mp[34]|m4a|opus|pdf|vcf|docx?|xlsx?) (?:\([^()\n]*\)|<[^<>\n]*>)$"
    r"|^(?:live )?location(?:: http.*| shared)$|^null$"
    r"|^(?:This message was deleted|You deleted this message)\.?$"
    r"|^(?:Missed )?(?:group )?(?:voice|video) call$",
    re.I | re.M,
)


def read_plain(text: str, path: str) -> ChatExport:
    tabbed = (re.sub(r"\t+", f" {TAB} ", line.strip()) for line in text.split("\n"))
    numbered = {number: line for number, raw in enumerate(tabbed, 1) if (line := tidy(raw))}
    numbers, lines = list(numbered), list(numbered.values())
    is_html = sum(bool(_MARKUP.search(line)) for line in lines) * 3 > len(lines)
    if path.lower().endswith(_TABLES) or is_html or (lines and _DOCUMENT.match(lines[0])):
        raise InputError(
            f"{path}: tables, subtitles and formatted documents cannot be filler. {_ADVICE}"
        )
    headers = _role_labels(lines) or find_headers(lines)
    if not _roles_speak(headers) and (sign := _unread_pattern(lines, headers)):
        raise InputError(
            f"{path}, line {numbers[sign[0]]}: {sign[1]}, so it looks like a chat, but its senders "
            f"cannot be found and replaced. {_ADVICE}"
        )
    if any(header.sender for header in headers.values()):
        return _read_chat(lines, headers)
    export = ChatExport()
    for index, line in enumerate(line for at, line in enumerate(lines) if at not in headers):
        export.add(line.replace(TAB, " "), speaker=str(index % 2))
    return export


def _role_labels(lines: Sequence[str]) -> dict[int, Header]:
    """Where a user talks to an assistant, a label is part of what they say, unless it is a name."""
    labels = {at: label for at, line in enumerate(lines) if (label := split_label(line))}
    roles = {at: h for at, h in labels.items() if _is_a_role(h.sender)}
    if not _roles_speak(roles):
        return {}
    counts = Counter(label.sender for label in labels.values() if not is_heading(label.sender))
    people = set(filter(is_full_name, counts))
    if not any(counts[name] > 1 for name in people):
        return roles
    return roles | {at: label for at, label in labels.items() if label.sender in people}


def _is_a_role(label: str) -> bool:
    return bool(speaking_role(label)) or label.casefold() == "system"


def _roles_speak(headers: dict[int, Header]) -> bool:
    return {speaking_role(each.sender) for each in headers.values()} >= {"user", "assistant"}


def _read_chat(lines: Sequence[str], headers: dict[int, Header]) -> ChatExport:
    export = ChatExport()
    timed = sum(bool(h.text and STAMP.search(lines[at], 0, 100)) for at, h in headers.items())
    one_line_each = timed * 2 > len(headers)
    turns: list[tuple[str, list[str]]] = []
    for at, line in enumerate(lines):
        header = headers.get(at)
        if header and header.sender:
            turns.append((header.sender.casefold(), [header.text]))
            export.people.add(name_in(header.sender).casefold())
        elif not header and one_line_each and STAMP.match(line.lstrip("[(")):
            export.left_out[SYSTEM] += 1  # "10:02 * ann has joined"
        elif not header and turns:
            turns[-1][1].append(line)
    for speaker, said in turns:
        text = "\n".join(said).replace(TAB, " ")
        if speaker == "system":
            export.left_out[SYSTEM] += 1
        else:
            export.add(_MEDIA.sub("", text) if timed else text, speaker, speaking_role(speaker))
    export.people = {name for name in export.people if name and not _is_a_role(name)}
    return export


def _unread_pattern(lines: Sequence[str], headers: dict[int, Header]) -> tuple[int, str] | None:
    """A line that shows a pattern whose senders were not found, and what the pattern is."""
    rest = {at: line for at, line in enumerate(lines) if at not in headers}
    senders = sum(bool(header.sender) for header in headers.values())

    def is_common(places: Sequence[int], one_in: int) -> bool:
        return len(places) > max(senders, 1) and len(places) * one_in > len(lines)

    if len(cues := [at for at, line in enumerate(lines) if _CUE.match(line)]) >= FEWEST_TURNS:
        return cues[0], "this is a subtitle file"
    if is_common(timed := [at for at, line in rest.items() if _time_stands_apart(line)], 5):
        return timed[0], "lines start or end with times"
    if fields := _sender_fields(lines):
        return fields[0], "names are given in fields, as in an email"
    for backwards, side in ((False, "start"), (True, "end")):
        if is_common(signed := _same_name_at_the_edge(rest, backwards), 2):
            return signed[0], f"lines {side} with the same few names"
    return None


def _time_stands_apart(line: str) -> bool:
    """At either end of the line, or set off by punctuation, and not part of a sentence."""
    for part in {line[:200], line[-200:]}:
        for stamp in STAMP.finditer(part) if CLOCK.search(part) else ():
            before, after = part[: stamp.start()].rstrip(), part[stamp.end() :]
            in_a_sentence = re.search(r"\b[a-z]+$", before) and after
            if CLOCK.search(stamp[0]) and not in_a_sentence:
                return True
    return False


def _sender_fields(lines: Sequence[str]) -> list[int]:
    """`From: Ann Lee`, in any language: a label after which there is nearly always a name."""
    values: dict[str, dict[int, str]] = {}
    for at, line in enumerate(lines):
        if (label := split_label(line)) and label.text and not is_heading(label.sender):
            values.setdefault(label.sender, {})[at] = label.text
    for given in values.values():
        named = [
            at
            for at, text in given.items()
            if len(text) < 100 and looks_like_a_name(text) and not is_everyday(text)
            if (text[0].isupper() or "@" in text) and not CLOCK.search(text)
        ]
        # Someone of few words is not a field: theirs are rare, or differ each time.
        recur = len({given[at] for at in named}) < len(named) and len(named) * 50 >= len(lines)
        if recur and len(named) >= FEWEST_TURNS and len(named) * 5 >= len(given) * 4:
            return named
    return []


def _same_name_at_the_edge(lines: dict[int, str], backwards: bool) -> list[int]:
    """Lines whose outer word recurs and stands outside the sentence: "Ann Good morning"."""
    outer: dict[int, str] = {}
    for at, line in lines.items():
        stamp = STAMP.match(line)
        words = line[stamp.end() if stamp else 0 :].strip(" :-*•#>").split()
        if len(words) < 3:
            continue
        word, inner = (words[-1], words[-2]) if backwards else words[:2]
        apart = (
            inner[0].isupper() and inner != "I" if inner[0].isalpha() else not inner[0].isdigit()
        )
        apart = apart or inner.rstrip(",:") in ("said", "says", "wrote")
        if apart and re.search(r"[^\W\d_]", word) and name_in(word) and not is_heading(word):
            outer[at] = word
    counts = Counter(word for word in outer.values() if word[-1] not in ".!?" and word != "The")
    recurring = {word for word, count in counts.items() if count >= FEWEST_TURNS}
    return [at for at, word in outer.items() if word in recurring] if len(recurring) > 1 else []


def is_whatsapp(text: str) -> bool:
    """True if it opens with a time stamp or has a few, and senders follow them, as `Name:`."""
    lines = [tidy(line) for line in text.strip().split("\n", 2000)[:2000]]
    bodies = [line[start.end() :] for line in lines if (start := _START.match(line))]
    senders = sum(bool(_SENDER.match(body)) for body in bodies)
    return bool(_START.match(lines[0]) or len(bodies) >= 3) and senders * 3 > len(bodies)


def read_whatsapp(text: str) -> ChatExport:
    export = ChatExport(people={tidy(name) for name in _MENTION.findall(text)})
    for body, marked in _entries(text):
        sender = _SENDER.match(body.partition("\n")[0])
        if not sender or _EVENT.search(sender[1]):
            export.left_out[SYSTEM] += 1
            continue
        said = body[sender.end() :]
        # iOS gives the group's name as the sender of this notice.
        if _ENCRYPTION_NOTICE.match(said):
            export.left_out[SYSTEM] += 1
            continue
        without_media = _MEDIA.sub("", said)
        if marked and without_media == said:
            export.left_out[SYSTEM] += 1
            continue
        export.people.add(sender[1])
        export.add(without_media, speaker=sender[1])
    # Another chat may have been pasted into a message, or after the last one.
    later = [line for message in export.messages for line in message.text.split("\n")[1:]]
    pasted = (each for at, each in find_headers(later).items() if STAMP.search(later[at]))
    export.people |= {name_in(each.sender) for each in pasted} - {""}
    return export


def _entries(text: str) -> Iterator[tuple[str, bool]]:
    """The text from each time stamp to the next, and whether iOS marked it as its own."""
    lines: list[str] = []
    marked = False
    for raw in text.split("\n"):
        line = tidy(raw)
        if start := _START.match(line):
            if lines:
                yield "\n".join(lines), marked
            lines = [line[start.end() :]]
            marked = bool(_MARKED_BY_IOS.match(raw, max(raw.find("]"), 0)))
        elif lines and line:
            lines.append(line)
    if lines:
        yield "\n".join(lines), marked
