// A time series on a canvas. Its legend shows the values under the pointer, or else the bars' totals.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { clock, day } from "./format.js";

const HEIGHT = 180;
const DAY_SECONDS = 86_400;

export interface Series {
  label: string;
  values: (number | null)[];
}

interface ChartProps {
  title: string;
  /** The start of each bucket, in milliseconds. */
  times: number[];
  series: Series[];
  /** Bars are stacked. */
  shape: "bars" | "lines";
  format(value: number): string;
}

const colour = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);

const totalOf = (values: Series["values"]): number => values.reduce<number>((sum, value) => sum + (value ?? 0), 0);

/** Bars are drawn tallest first, each as the sum of itself and those below it. */
function dataOf({ times, series, shape }: ChartProps): uPlot.AlignedData {
  const stacked = (top: number): number[] =>
    times.map((_, i) => series.slice(0, top + 1).reduce((sum, { values }) => sum + (values[i] ?? 0), 0));
  const columns = series.map(({ values }, i) => (shape === "bars" ? stacked(i) : values));
  return [times.map((time) => time / 1000), ...columns.reverse()];
}

function optionsOf({ series, shape, format }: ChartProps, onPoint: (index: number | null) => void): uPlot.Options {
  const axis = { stroke: colour("muted"), font: "11px system-ui, sans-serif", ticks: { show: false }, gap: 4 };
  const drawn = series.map((_, i): uPlot.Series => {
    const own = colour(`series-${i}`);
    return shape === "bars"
      ? { fill: own, width: 0, paths: uPlot.paths.bars?.({ size: [0.72, 24] }), points: { show: false } }
      : { stroke: own, width: 1.5, points: { show: true, size: 3, fill: own } };
  });
  return {
    width: 0,
    height: HEIGHT,
    padding: [10, 8, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
    scales: {
      x: { range: (_, min, max) => [min - (max - min) / 90, max + (max - min) / 90] },
      y: { range: (_, _min, max) => [0, Math.max(1, max ?? 0) * 1.08] },
    },
    series: [{}, ...drawn.reverse()],
    axes: [
      {
        ...axis,
        size: 24,
        space: 64,
        grid: { show: false },
        values: (_, ticks, _axis, _space, step) =>
          ticks.map((tick) => (step >= DAY_SECONDS ? day(tick * 1000) : clock(tick * 1000).slice(0, 5))),
      },
      {
        ...axis,
        size: shape === "bars" ? 44 : 58,
        space: 30,
        grid: { stroke: colour("line"), width: 1 },
        values: (_, ticks) => ticks.map((tick) => (shape === "bars" && tick % 1 !== 0 ? "" : format(tick))),
      },
    ],
  };
}

export function Chart(props: ChartProps): VNode {
  const { title, times, series, shape, format } = props;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [point, setPoint] = useState<number | null>(null);

  useEffect(() => {
    const element = holder.current as HTMLElement;
    const chart = new uPlot({ ...optionsOf(props, setPoint), width: element.clientWidth }, dataOf(props), element);
    const resizing = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    const repaint = (): void => chart.redraw();
    plot.current = chart;
    resizing.observe(element);
    addEventListener("theme", repaint);
    return () => {
      removeEventListener("theme", repaint);
      resizing.disconnect();
      chart.destroy();
    };
  }, [series.length]);
  useEffect(() => plot.current?.setData(dataOf(props)), [times]);

  const time = point === null ? undefined : times[point];
  return (
    <section class="card chart">
      <header>
        <h2>{title}</h2>
        {time && <span class="muted">{`${day(time)} ${clock(time).slice(0, 5)}`}</span>}
      </header>
      <div ref={holder} class="plot" role="img" aria-label={`${title} over time`} />
      <ul class="legend">
        {series.map(({ label, values }, i) => (
          <li key={label}>
            <span class={`swatch series-${i}`} />
            {label}
            {point !== null && <b>{values[point] == null ? "–" : format(values[point])}</b>}
            {point === null && shape === "bars" && <b>{format(totalOf(values))}</b>}
          </li>
        ))}
      </ul>
    </section>
  );
}
