// Uses the module under Node, where Rust has no clock: against a stand-in, and against an Ollama whose window is 512.
//
// usage: node check.mjs MODULE.js OLLAMA_URL MODEL
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";

const [module, ollama, model] = process.argv.slice(2);
const { Host } = createRequire(import.meta.url)(resolve(module));

const received = [];
const server = createServer(async (request, response) => {
  const body = await text(request);
  received.push(body);
  const isRefused = body.includes("broken") || (body.includes("early") && !body.includes("$comment"));
  response.statusCode = isRefused ? 400 : 200;
  const error = { message: body.includes("broken") ? "broken" : "The block is bound to a different conversation." };
  response.end(JSON.stringify(isRefused ? { error } : { usage: { input_tokens: 9000, cache_creation_input_tokens: 0 } }));
}).listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}/v1/messages`;

const conversation = (signature, schema = { $comment: "c" }) =>
  JSON.stringify({
    model: "claude-x",
    tools: [{ name: "t", input_schema: schema }],
    messages: [
      { role: "user", content: "Hi" },
      { role: "assistant", content: [{ type: "thinking", thinking: "", signature }] },
      { role: "user", content: "Go on" },
    ],
  });

// The middleware rewrites, and undoes that where Claude's thinking is bound to the client's own bytes.
for (const [signature, status, schemas] of [
  ["late", 200, [{}]],
  ["early", 200, [{}, { $comment: "c" }]],
  ["broken", 400, [{}, {}]],
]) {
  received.length = 0;
  const answer = await new Host('{"mark_cache": true}').post(url, conversation(signature));
  assert.equal(answer.status, status);
  assert.match(answer.text, status === 200 ? /9000/ : /broken/);
  assert.deepEqual(received, schemas.map((schema) => conversation(signature, schema)));
}
const refusing = new Host('{"limits": {"max_body_bytes": 9}, "refuse_oversize": true}');
await assert.rejects(refusing.post(url, conversation("late")), /max_body_bytes/);

// The cache watch and the markers would ask for the time.
const marking = new Host('{"mark_cache": true}');
for (const prefix of ["new", "kept"]) {
  const answer = await marking.send(url, conversation("late"));
  assert.equal(JSON.parse(answer.verdict).cache.prefix, prefix);
  assert.match(received.at(-1), /cache_control/);
}
server.close();

// So would loading a model.
const long = JSON.stringify({ model, max_tokens: 1, messages: [{ role: "user", content: "word ".repeat(1500) }] });
const answer = await new Host('{"grow_window": 2048}').send(`${ollama}/v1/chat/completions`, long);
assert.equal(JSON.parse(answer.verdict).verdict, "clear");
assert.ok(JSON.parse(answer.text).usage.prompt_tokens > 1500, answer.text);
console.log("WebAssembly passed");
