"""Reads WhatsApp's exports. Times only mark where a message starts, so date order is no matter."""

import re
from collections.abc import Iterator

from handover_audit.inputs.chats.headers import timed_headers
from handover_audit.inputs.chats.message import SYSTEM, ChatExport, tidy
from handover_audit.inputs.chats.names import name_in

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
MEDIA = re.compile(
    r"^<[^<>\n]*>$|<attached: [^<>\n]{0,300}>|<This message was edited>$"
    r"|\b(?:image|video|audio|sticker|GIF|document|Contact card) omitted$"
    r"|^.*\.(?:jpe?g|png|webp|mp[34]|m4a|opus|pdf|vcf|docx?|xlsx?) (?:\([^()\n]*\)|<[^<>\n]*>)$"
    r"|^(?:live )?location(?:: http.*| shared)$|^null$"
    r"|^(?:This message was deleted|You deleted this message)\.?$"
    r"|^(?:Missed )?(?:group )?(?:voice|video) call$",
    re.I | re.M,
)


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
        without_media = MEDIA.sub("", said)
        if marked and without_media == said:
            export.left_out[SYSTEM] += 1
            continue
        export.people.add(sender[1])
        export.add(without_media, speaker=sender[1])
    # Another chat may have been pasted into a message, or after the last one.
    later = [line for message in export.messages for line in message.text.split("\n")[1:]]
    export.people |= {name_in(each.sender) for each in timed_headers(later).values()} - {""}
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
