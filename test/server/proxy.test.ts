// Proxies between the gateway and a provider. Every proxy here leads to loopback, whatever name it is asked for.
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createTlsServer } from "node:https";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { proxyFor } from "../../src/server/proxy.js";
import { newFolder, sendJson, startInProcess, startProvider, startServe } from "../support/rig.js";

const PROXY = "http://proxy.test:3128";
const ask = (gateway) => fetch(`${gateway.url}/v1/models`);
const named = (url) => url.replace("127.0.0.1", "provider.test");
const startGateway = (upstream, env) => startInProcess({ store: { url: "memory:" } }, { upstream, env });

function tunnel(socket, port) {
  const target = connect(port, "127.0.0.1").on("error", () => {});
  socket
    .on("error", () => {})
    .pipe(target)
    .pipe(socket);
}

async function startProxy() {
  const proxy = await startProvider();
  const tunnels = [];
  proxy.server.on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    tunnel(socket, Number(url.split(":")[1]));
  });
  return { url: proxy.url, used: () => tunnels.length + proxy.seen.length };
}

test.each([
  ["https://api.test", { HTTPS_PROXY: PROXY }, PROXY],
  ["https://api.test", { http_proxy: PROXY }, PROXY],
  ["http://api.test", { HTTPS_PROXY: PROXY }, undefined],
  ["https://api.test", { HTTPS_PROXY: " proxy.test:3128 " }, PROXY],
  ["https://api.test", { HTTPS_PROXY: "socks5h://proxy.test:1080" }, "socks5://proxy.test:1080"],
  ...["127.0.0.1", "127.8.9.1", "localhost", "llm.localhost", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0"].map((host) => [
    `http://${host}:11434`,
    { HTTP_PROXY: PROXY },
    undefined,
  ]),
  ...["*", "api.test", "other, .test", "*.TEST", "api.test:443"].map((NO_PROXY) => [
    "https://api.test",
    { HTTPS_PROXY: PROXY, NO_PROXY },
    undefined,
  ]),
  ...["pi.test", "api.test:80", "10.0.0.0/8", "10.0.0.0/99"].map((NO_PROXY) => [
    "https://api.test",
    { HTTPS_PROXY: PROXY, NO_PROXY },
    PROXY,
  ]),
  ["http://10.1.2.3", { HTTP_PROXY: PROXY, NO_PROXY: "10.0.0.0/8" }, undefined],
  ["http://[fd00::1]", { HTTP_PROXY: PROXY, NO_PROXY: "fd00::1" }, undefined],
])("%s with %j goes through %s", (url, env, expected) => {
  expect(proxyFor({ name: "it", url, mode: "hide" }, env)).toBe(expected);
});

test("a proxy is not shown what only the upstream may see", () => {
  const through = (url) => proxyFor({ name: "it", url, mode: "off" }, { HTTP_PROXY: PROXY });
  expect([through("http://gpu.test"), through("https://gpu.test")]).toEqual([undefined, PROXY]);
});

test("a proxy that cannot be used is named by its variable, without its password", () => {
  const env = { HTTPS_PROXY: "socks4://ada:hunter2@proxy.test" };
  expect(() => proxyFor({ name: "it", url: "https://api.test", mode: "hide" }, env)).toThrow(
    /^(?!.*hunter2).*HTTPS_PROXY/,
  );
});

test("an HTTP proxy, written without its scheme, carries requests, but not those for loopback", async () => {
  const [provider, proxy] = [await startProvider(), await startProxy()];
  const env = { HTTP_PROXY: proxy.url.replace("http://", "") };
  expect([(await ask(await startGateway(provider.url, env))).status, proxy.used()]).toEqual([200, 0]);
  expect([(await ask(await startGateway(named(provider.url), env))).status, proxy.used()]).toEqual([200, 1]);
});

test("a SOCKS5 proxy carries requests, and looks up the name itself", async () => {
  const provider = await startProvider();
  const asked = [];
  const socks = createServer(async (socket) => {
    await once(socket, "data");
    socket.write(Buffer.of(5, 0));
    const [request] = await once(socket, "data");
    asked.push(request.toString("latin1", 5, request.length - 2));
    socket.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    tunnel(socket, request.readUInt16BE(request.length - 2));
  });
  await once(socks.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void socks.close());
  const gateway = await startGateway(named(provider.url), {
    HTTP_PROXY: `socks5h://127.0.0.1:${socks.address().port}`,
  });
  expect([(await ask(gateway)).status, asked]).toEqual([200, ["provider.test"]]);
});

test.skipIf(spawnSync("openssl", ["version"]).status !== 0)(
  "a proxy carries TLS, with an extra CA and not without",
  async () => {
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(newFolder(), name));
    const options =
      "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext subjectAltName=DNS:provider.test";
    execFileSync("openssl", [...options.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
    const server = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) =>
      sendJson(response, {}),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const [upstream, proxy] = [`https://provider.test:${server.address().port}`, await startProxy()];

    const refused = await ask(await startGateway(upstream, { HTTPS_PROXY: proxy.url }));
    expect([refused.status, await refused.text()]).toEqual([502, expect.stringContaining("NODE_EXTRA_CA_CERTS")]);
    const gateway = await startServe(["--upstream", upstream], {
      env: { NODE_EXTRA_CA_CERTS: cert, HTTPS_PROXY: proxy.url },
    });
    expect((await ask(gateway)).status).toBe(200);
  },
);
