"""An agent on the official ACP library. Each prompt is a JSON list of the steps that it takes."""

import asyncio
import json
import os
import subprocess
import sys

import acp
from acp import schema


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, **_):
        return schema.NewSessionResponse(session_id="s")

    async def prompt(self, prompt, **_):
        self.reason = "end_turn"
        for step, *arguments in json.loads(prompt[0].text):
            await getattr(self, step)(*arguments)
        return schema.PromptResponse(stop_reason=self.reason)

    async def update(self, update, session="s"):
        note = schema.SessionNotification.model_validate({"sessionId": session, "update": update})
        await self.client.session_update(session_id=session, update=note.update)

    async def say(self, text, id=None, session="s", kind="agent_message_chunk"):
        content = {"type": "text", "text": text}
        await self.update({"sessionUpdate": kind, "content": content, "messageId": id}, session)

    async def ask(self, call, kinds):
        answer = await self.client.request_permission(
            session_id="s",
            tool_call=schema.ToolCallUpdate.model_validate(call),
            options=[schema.PermissionOption(option_id=k, name=k, kind=k) for k in kinds],
        )
        await self.say(getattr(answer.outcome, "option_id", answer.outcome.outcome))

    async def write(self, path):
        await self.client.write_text_file(session_id="s", path=path, content="written")

    async def describe(self):
        about = {"env": dict(os.environ), "cwd": os.path.realpath("."), "argv": sys.argv[1:]}
        await self.say(json.dumps(about))

    async def spawn(self):
        """A child that leaves the process group, and a grandchild whose parent has gone."""
        child = subprocess.Popen(["sleep", "300"], start_new_session=True)
        orphan = subprocess.check_output("sleep 300 >/dev/null & echo $!", shell=True)
        await self.say(json.dumps([os.getpid(), child.pid, int(orphan)]))

    async def stop(self, reason):
        self.reason = reason

    async def fail(self, words):
        raise acp.RequestError(-32603, words)

    async def complain(self, words):
        print(words, file=sys.stderr, flush=True)

    async def die(self):
        os._exit(1)

    async def hang(self):
        await asyncio.sleep(300)


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent(), use_unstable_protocol=True))
