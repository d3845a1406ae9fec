from collections.abc import Sequence

from handover_audit.datasets_gen.arms.base import SHIPPING, SheetSized
from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.rendering import sheet_of
from handover_audit.datasets_gen.threads import DIRECTIONS, replaying
from handover_audit.handover.changes import Change
from handover_audit.handover.framing import rough_tokens
from handover_audit.handover.placing import FAR_BACK


class AppendOnly(SheetSized):
    """The sheet of a chat that may not change what it has sent. Old sheets are look-alikes."""

    name = "append_only"
    label = "with appended sheets"
    short = "appended"
    title = "The append-only sheet"
    adds = "The true sheet after each change, with the earlier sheets left where they were."
    is_fix = perfect_record = at_run_time = rewrites = True
    code = SHIPPING.format("").replace("apply(messages)", "apply(messages, append_only=True)")

    def apply(self, prompt: Prompt, replies: Sequence[str]) -> Prompt:
        sheet, statements = sheet_of(prompt.scenario, {}), prompt.content.statements
        sent: list[Message] = []
        versions = replaying(statements)
        since = told = latest = 0
        # Beside statements, a verbatim turn is another user's.
        not_theirs = {*DIRECTIONS.values(), *(prompt.content.verbatim if statements else ())}
        for message in prompt.earlier:
            sent.append(message)
            since += rough_tokens(message["content"])
            if states := told < len(statements) and statements[told].text == message["content"]:
                told += 1
                now = next(versions).items()
                sheet.record(*(Change(*fact, values[-1]) for fact, values in now))
            # At any other turn `apply` adds nothing.
            is_due = since > FAR_BACK and message["role"] != "assistant"
            if states or (is_due and message["content"] not in not_theirs):
                # Each sheet is whole, so `apply` need not read what came before the latest.
                sent[latest:] = sheet.apply(sent[latest:], append_only=True)
                if sent[-1] != message:
                    since, latest = 0, len(sent) - 1
        sheet.record(*(Change(*fact, value) for fact, value in prompt.content.facts.items()))
        asked: Message = {"role": "user", "content": prompt.probe.question}
        *sent, asked = sheet.apply([*sent, asked], append_only=True)
        opening = [message for message in prompt.messages if message["role"] == "system"]
        if sent and len(prompt.messages) == len(opening) + 1:
            thread = "\n".join(message["content"] for message in sent)
            sent, asked = [], {"role": "user", "content": f"{thread}\n\n{asked['content']}"}
        return prompt.rewritten([*opening, *sent, asked])
