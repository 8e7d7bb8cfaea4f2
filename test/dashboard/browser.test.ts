// The built page in real Chromium, over traffic that went through a real gateway. Run one topic with `-t NAME`.
import { describe } from "vitest";
import { executablePath, useChromium } from "./page.js";

describe.skipIf(!executablePath)("the dashboard", () => {
  useChromium();
  describe("basics", () => import("./topics/basics.js").then(() => {}));
  describe("truth", () => import("./topics/truth.js").then(() => {}));
  describe("alerts", () => import("./topics/alerts.js").then(() => {}));
  describe("place", () => import("./topics/place.js").then(() => {}));
  describe("outage", () => import("./topics/outage.js").then(() => {}));
  describe("access", () => import("./topics/access.js").then(() => {}));
  describe("traffic", () => import("./topics/traffic.js").then(() => {}));
});
