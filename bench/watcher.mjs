// A thread that plays both ends of one stream, a delta every 5 ms, and reports the longest gap that its client saw.
import { once } from "node:events";
import http from "node:http";
import { parentPort } from "node:worker_threads";

const DELTA = `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content: "tick" } }] })}\n\n`;
const server = http.createServer((_, response) => {
  response.writeHead(200, { "content-type": "text/event-stream" });
  setInterval(() => response.write(DELTA), 5);
});
await once(server.listen(0, "127.0.0.1"), "listening");
parentPort.postMessage(`http://127.0.0.1:${server.address().port}`);

const [port] = await once(parentPort, "message");
const request = http.request({
  host: "127.0.0.1",
  port,
  path: "/ticker/v1/chat/completions",
  method: "POST",
  headers: { authorization: "Bearer watcher" },
});
const [response] = await once(request.end('{"messages":[]}'), "response");
let [last, longest] = [performance.now(), 0];
response
  .on("error", () => {})
  .on("data", () => {
    const now = performance.now();
    [last, longest] = [now, Math.max(longest, now - last)];
  });
parentPort.postMessage("watching");
await once(parentPort, "message");
parentPort.postMessage(longest);
