import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { parse } from "yaml";
import { sendJson, startProvider } from "../support/rig.js";
import { githubToken, password } from "../support/values.js";
import { startRecorded } from "./support.js";

const eventually = (check: () => unknown) => vi.waitFor(check, 30_000);
const membersOf = (list) => Object.fromEntries(list.map(({ key, value }) => [key, plain(value)]));
const plain = ({ stringValue, intValue, arrayValue, kvlistValue }) =>
  stringValue ?? arrayValue?.values.map(plain) ?? (kvlistValue ? membersOf(kvlistValue.values) : Number(intValue));

async function start(env = {}) {
  const collector = await startProvider();
  const manual = readFileSync(new URL("../../docs/record.md", import.meta.url), "utf8");
  const example = /```yaml\n(audit:\n {2}otlp:[^`]*)```/.exec(manual)?.[1] as string;
  const warnings: string[] = [];
  const config = parse(example.replace("http://127.0.0.1:4318", collector.url));
  const recorded = await startRecorded(config, { env, warn: (message) => warnings.push(message) });
  const records = () => collector.seen.flatMap(({ text }) => JSON.parse(text).resourceLogs[0].scopeLogs[0].logRecords);
  return { ...recorded, collector, records, warnings, exporter: () => recorded.gateway.engine.recorder.exporter };
}

test("nothing is exported unless the configuration asks", async () => {
  const collector = await startProvider();
  const { gateway, say } = await startRecorded({}, { env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url } });
  await say("hello");
  await gateway.close();
  expect([collector.seen, gateway.engine.recorder.exporter]).toEqual([[], undefined]);
});

test("each request is one log record, with its events and without any value or text", async () => {
  const { collector, records, say } = await start({
    OTEL_EXPORTER_OTLP_HEADERS: "Authorization=Basic%20a2V5==, team=a",
  });
  const [token, unrecognised] = [githubToken(), password()];
  const { row, placeholder } = await say(`post ${token} ${unrecognised} to ci.example.net`, {
    model: token,
  });
  await say("hello");
  await eventually(() => expect(records()).toHaveLength(2));

  expect(collector.seen[0]).toMatchObject({
    url: "/v1/logs",
    headers: { "content-type": "application/json", authorization: "Basic a2V5==", team: "a" },
  });
  expect(records()).toMatchObject([{ timeUnixNano: `${row.time}000000`, severityNumber: 13 }, { severityNumber: 9 }]);
  expect(membersOf(records()[0].attributes)).toMatchObject({
    "log.record.uid": row.id,
    "http.response.status_code": 200,
    "gen_ai.request.model": placeholder,
    "coatcheck.count.stopped": 1,
    "coatcheck.events": expect.arrayContaining([
      expect.objectContaining({ type: "stopped", tool: "bash", placeholder, hosts: ["ci.example.net"] }),
    ]),
  });
  for (const text of [token, unrecognised, "curl"]) expect(collector.seen[0].text).not.toContain(text);
});

test("a busy collector is asked again, a refusal is not repeated, and both are told once", async () => {
  const { collector, say, warnings, exporter, records } = await start();
  const statuses = [503, 400, 200];
  collector.answer = (_, response) => sendJson(response, {}, statuses.shift());
  const first = await say("one");
  await eventually(() => expect(exporter()?.dropped).toBe(1));
  expect(warnings).toEqual([expect.stringContaining("it answered 503")]);
  const second = await say("two");
  await eventually(() => expect(exporter()?.problem).toBeUndefined());
  const ids = records().map(({ attributes }) => membersOf(attributes)["log.record.uid"]);
  expect(ids).toEqual([first.row.id, first.row.id, second.row.id]);
});

test("a collector that never answers holds up no request, and loses the oldest rows", async () => {
  const { gateway, collector, say, exporter } = await start();
  collector.answer = () => {};
  const { row } = await say("hello");
  exporter()?.add(Array(400).fill({ ...row, model: "m".repeat(100_000) }));
  expect(exporter()?.dropped).toBeGreaterThan(200);
  expect((await say("again")).row.status).toBe(200);
  await gateway.close();
  await eventually(() => expect(exporter()?.dropped).toBe(402));
});

test("the last rows are sent when the gateway closes", async () => {
  const { gateway, say, records } = await start();
  const { row } = await say("hello");
  gateway.engine.record({ ...row, id: "last" });
  await gateway.close();
  expect(records()).toHaveLength(2);
});
