// A chat service in another language, which knows nothing of the audit. It needs Node 18.
//
//   OPENAI_BASE_URL=http://127.0.0.1:8200/v1 node examples/agents/service.mjs 8100 &
//   SERVICE_URL=http://127.0.0.1:8100 handover-audit run --upstream URL --proxy-port 8200 \
//       --agent examples/agents/service_client.py:conversation
//
// Set AGENT_MODEL. AGENT_COMPACT_AT is in tokens.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const { OPENAI_BASE_URL, OPENAI_API_KEY = "none", AGENT_MODEL } = process.env;
const compactAt = Number(process.env.AGENT_COMPACT_AT ?? 100_000);
const persona = { role: "system", content: "You assist a customer support team." };
const summarise = { role: "user", content: "Summarise this conversation. Keep every fact." };
const conversations = new Map();

async function complete(messages) {
  const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${OPENAI_API_KEY}` },
    body: JSON.stringify({ model: AGENT_MODEL, messages, temperature: 0, max_tokens: 256 }),
  });
  if (!response.ok) throw new Error(`The model answered ${response.status}.`);
  const { choices, usage } = await response.json();
  return { content: choices[0].message.content ?? "", tokens: usage.total_tokens };
}

async function takeTurn(chat, text) {
  if (chat.tokens > compactAt) {
    const { content } = await complete([...chat.history, summarise]);
    chat.history = [{ role: "system", content: `Summary so far:\n${content}` }];
  }
  const turn = { role: "user", content: text };
  const { content, tokens } = await complete([persona, ...chat.history, turn]);
  chat.history.push(turn, { role: "assistant", content });
  chat.tokens = tokens;
  return { reply: content };
}

async function handle(request) {
  if (request.url === "/conversations") {
    const id = randomUUID();
    conversations.set(`/conversations/${id}`, { history: [], tokens: 0 });
    return [201, { id }];
  }
  const chat = conversations.get(request.url);
  if (!chat) return [404, { error: "No such conversation." }];
  if (request.method === "DELETE") return [200, { deleted: conversations.delete(request.url) }];
  return [200, await takeTurn(chat, (await json(request)).text)];
}

const server = createServer(async (request, response) => {
  const [status, body] = await handle(request).catch((error) => [500, { error: error.message }]);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
});
server.listen(Number(process.argv[2]), "127.0.0.1", () => console.log(server.address().port));
