// Two proxies to measure against. `pipe` copies bytes; `parse` also parses and re-serialises every JSON text.
// Usage: node yardstick.mjs pipe|parse PORT UPSTREAM
import http from "node:http";
import { buffer } from "node:stream/consumers";

const [kind, port, upstream] = process.argv.slice(2);
const agent = new http.Agent({ keepAlive: true });
const rewritten = (text) => JSON.stringify(JSON.parse(text));

function relay(answer, client) {
  const type = answer.headers["content-type"];
  client.writeHead(answer.statusCode, { "content-type": type });
  if (kind === "pipe") return answer.pipe(client);
  let unfinished = "";
  answer.setEncoding("utf8").on("data", (text) => {
    unfinished += text;
    if (type !== "text/event-stream") return;
    const lines = unfinished.split("\n");
    unfinished = lines.pop();
    client.write(
      lines.map((line) => `${line.startsWith("data: {") ? `data: ${rewritten(line.slice(6))}` : line}\n`).join(""),
    );
  });
  answer.on("end", () => client.end(unfinished ? rewritten(unfinished) : undefined));
}

http
  .createServer(async (request, client) => {
    const { method, url, headers } = request;
    const body = kind === "parse" ? Buffer.from(rewritten((await buffer(request)).toString())) : undefined;
    if (body) headers["content-length"] = body.length;
    const onward = http.request(upstream + url, { method, headers, agent }, (answer) => relay(answer, client));
    if (body) onward.end(body);
    else request.pipe(onward);
  })
  .listen(Number(port), "127.0.0.1");
