// Prometheus metrics, counted from the rows of the record. Labels hold only names from the configuration or the code.
import { isFinding } from "../audit/reader.js";
import type { RequestRow } from "../audit/record.js";

const BUCKETS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5];
const MAX_SERIES = 5000;

const COUNTERS = {
  requests: "Finished requests.",
  errors: "Requests that the gateway refused or ended, by kind.",
  findings: "Values found in new text, by rule.",
  restores: "Placeholders replaced by their values.",
  withholdings: "Values that the wall kept out of a call or a link.",
  stops: "Values for which a call was stopped.",
  exposures: "Values recognised after they had gone up in the clear.",
  pin_hits: "Texts replayed from a pin.",
  texts_scanned: "Texts that had no pin.",
};
const HISTOGRAMS = {
  added: "Time that the gateway added to a request.",
  store: "Time that a request spent waiting for the store.",
};

const label = (name: string, value: string | number): string => `${name}="${String(value).replace(/[^\w.-]/g, "_")}"`;

export class Metrics {
  readonly #counters = new Map(Object.keys(COUNTERS).map((name) => [name, new Map<string, number>()]));
  readonly #histograms = {
    added: { counts: BUCKETS.map(() => 0), sum: 0 },
    store: { counts: BUCKETS.map(() => 0), sum: 0 },
  };
  #rows = 0;

  observe({ upstream, dialect, status, error, events, counts, texts, ms }: RequestRow): void {
    this.#rows++;
    this.#count(
      "requests",
      `{${label("upstream", upstream)},${label("dialect", dialect)},${label("status", status)}}`,
      1,
    );
    if (error) this.#count("errors", `{${label("kind", error.kind)}}`, 1);
    for (const { type, rule = "", count } of events.filter(isFinding))
      this.#count("findings", `{${label("rule", rule)},${label("action", type)}}`, count);
    this.#count("restores", "", counts.restored ?? 0);
    this.#count("withholdings", "", (counts.withheld ?? 0) + (counts.stopped ?? 0));
    this.#count("stops", "", counts.stopped ?? 0);
    this.#count("exposures", "", counts.exposed ?? 0);
    this.#count("pin_hits", "", texts.pinned);
    this.#count("texts_scanned", "", texts.scanned);
    for (const name of ["added", "store"] as const) {
      const histogram = this.#histograms[name];
      const seconds = ms[name] / 1000;
      const bucket = BUCKETS.findIndex((bound) => seconds <= bound);
      histogram.sum += seconds;
      if (bucket >= 0) histogram.counts[bucket] = (histogram.counts[bucket] as number) + 1;
    }
  }

  /** `gauges`: name, description and value of each. */
  render(gauges: readonly [string, string, number][]): string {
    const lines: string[] = [];
    const family = (name: string, type: string, help: string): void =>
      void lines.push(`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`);
    for (const [short, help] of Object.entries(COUNTERS)) {
      const name = `coatcheck_${short}_total`;
      family(name, "counter", help);
      for (const [labels, value] of this.#counters.get(short) ?? []) lines.push(`${name}${labels} ${value}`);
    }
    for (const short of ["added", "store"] as const) {
      const name = `coatcheck_${short}_seconds`;
      const { counts, sum } = this.#histograms[short];
      let below = 0;
      family(name, "histogram", HISTOGRAMS[short]);
      for (const [i, bound] of BUCKETS.entries()) {
        below += counts[i] as number;
        lines.push(`${name}_bucket{le="${bound}"} ${below}`);
      }
      lines.push(`${name}_bucket{le="+Inf"} ${this.#rows}`, `${name}_sum ${sum}`, `${name}_count ${this.#rows}`);
    }
    for (const [name, help, value] of gauges) {
      family(name, "gauge", help);
      lines.push(`${name} ${value}`);
    }
    return `${lines.join("\n")}\n`;
  }

  #count(name: keyof typeof COUNTERS, labels: string, by: number): void {
    const series = this.#counters.get(name) as Map<string, number>;
    if (series.size < MAX_SERIES || series.has(labels)) series.set(labels, (series.get(labels) ?? 0) + by);
  }
}
