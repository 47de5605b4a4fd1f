/* The roofline: GFLOPS against FLOPs for each byte, on logarithmic axes. */
import "./roofline.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { format } from "../data/format";
import type { Node, Table } from "./items";
import { TopTable } from "./table";

const [WIDTH, HEIGHT] = [640, 380];
const MARGIN = { left: 52, right: 12, top: 12, bottom: 40 };

/** A flat roof has GFLOPS, and a sloped one GB a second. */
interface Roof {
  name: string;
  rate: number;
  label: string;
}

interface Point {
  name: string;
  seconds: number;
  gflops: number;
  intensity: number;
  isUncertain: boolean;
}

function cellOf(table: Table, row: number, title: string): number {
  return Number(table.rows[row]?.cells[table.columns.findIndex((one) => one.title === title)]);
}

function roofsOf(table: Table, title: string, scale: number): Roof[] {
  const unit = table.columns.find((one) => one.title === title)?.unit ?? "number";
  return table.rows
    .map(({ cells }, row) => {
      const [name, rate] = [String(cells[0]), cellOf(table, row, title)];
      return { name, rate: rate / scale, label: `${name}: ${format(rate, unit)}` };
    })
    .filter(({ rate }) => rate > 0);
}

function pointsOf(table: Table): Point[] {
  return table.rows.map(({ cells, marks }, row) => ({
    name: String(cells[0]),
    seconds: cellOf(table, row, "CPU Time"),
    gflops: cellOf(table, row, "GFLOPS per CPU"),
    intensity: cellOf(table, row, "FLOPs per Byte"),
    isUncertain: !!marks?.includes("~"),
  }));
}

/** Whole powers of ten that hold the values, with some room to spare. */
function axisOf(values: number[], from: number, to: number) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.5));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.5));
  const ticks = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
  const at = (value: number) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
  return { least: 10 ** low, most: 10 ** high, ticks, at };
}
type Axis = ReturnType<typeof axisOf>;

function Grid({ x, y }: { x: Axis; y: Axis }): JSX.Element {
  const [left, right, bottom, top] = [x.at(x.least), x.at(x.most), y.at(y.least), y.at(y.most)];
  return (
    <g class="axes">
      {x.ticks.map((tick) => (
        <>
          <line x1={x.at(tick)} x2={x.at(tick)} y1={top} y2={bottom} />
          <text x={x.at(tick)} y={bottom + 15} text-anchor={tick < x.most ? "middle" : "end"}>
            {tick}
          </text>
        </>
      ))}
      {y.ticks.map((tick) => (
        <>
          <line x1={left} x2={right} y1={y.at(tick)} y2={y.at(tick)} />
          <text x={left - 6} y={y.at(tick) + 4} text-anchor="end">
            {tick}
          </text>
        </>
      ))}
      <text x={(left + right) / 2} y={HEIGHT - 6} text-anchor="middle">
        FLOPs per byte
      </text>
      <text transform={`translate(11 ${(top + bottom) / 2}) rotate(-90)`} text-anchor="middle">
        GFLOPS per CPU
      </text>
    </g>
  );
}

function Roofs(props: { x: Axis; y: Axis; flat: Roof[]; sloped: Roof[] }): JSX.Element {
  const { x, y, flat, sloped } = props;
  const peak = Math.max(...flat.map(({ rate }) => rate));
  const widest = sloped.length > 0 ? Math.max(...sloped.map(({ rate }) => rate)) : Infinity;
  return (
    <>
      {flat.map(({ name, rate, label }) => (
        <g class="roof" aria-label={name}>
          <line
            x1={x.at(Math.max(rate / widest, x.least))}
            x2={x.at(x.most)}
            y1={y.at(rate)}
            y2={y.at(rate)}
          />
          <text x={x.at(x.most) - 4} y={y.at(rate) - 4} text-anchor="end">
            {label}
          </text>
        </g>
      ))}
      {sloped.map(({ name, rate, label }) => {
        const start = Math.max(x.least, y.least / rate);
        const [x1, y1, x2, y2] = [x.at(start), y.at(start * rate), x.at(peak / rate), y.at(peak)];
        const degrees = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
        return (
          <g class="roof sloped" aria-label={name}>
            <line {...{ x1, y1, x2, y2 }} />
            <text transform={`translate(${x1} ${y1}) rotate(${degrees})`} x={16} y={-4}>
              {label}
            </text>
          </g>
        );
      })}
    </>
  );
}

function Plot({ roofs, points }: { roofs: Table; points: Point[] }): JSX.Element {
  const [chosen, choose] = useState<number>();
  const flat = roofsOf(roofs, "GFLOPS per CPU", 1);
  const sloped = roofsOf(roofs, "Bandwidth per CPU", 1e9);
  const ridges = flat.flatMap((top) => sloped.map(({ rate }) => top.rate / rate));
  const x = axisOf(
    [1, ...ridges, ...points.map((one) => one.intensity)],
    MARGIN.left,
    WIDTH - MARGIN.right,
  );
  const y = axisOf(
    [...flat.map(({ rate }) => rate), ...points.map((one) => one.gflops)],
    HEIGHT - MARGIN.bottom,
    MARGIN.top,
  );
  const longest = Math.max(...points.map(({ seconds }) => seconds));
  /* Labels that would lie on an earlier one show only under the pointer. */
  const isClear = (point: Point, index: number) =>
    points
      .slice(0, index)
      .every(
        (other) =>
          Math.abs(x.at(other.intensity) - x.at(point.intensity)) > 90 ||
          Math.abs(y.at(other.gflops) - y.at(point.gflops)) > 12,
      );
  return (
    <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="group" aria-label="Roofline plot">
      <Grid x={x} y={y} />
      <Roofs {...{ x, y, flat, sloped }} />
      {points.map((point, index) => {
        const { name, gflops, intensity, seconds, isUncertain } = point;
        const [cx, cy, r] = [x.at(intensity), y.at(gflops), 3 + 5 * Math.sqrt(seconds / longest)];
        const side = cx > 0.7 * WIDTH ? -1 : 1;
        return (
          <g
            class={name.startsWith("[Run") ? "point run" : "point"}
            role="img"
            aria-label={name}
            onPointerEnter={() => choose(index)}
            onPointerLeave={() => choose(undefined)}
          >
            <title>{`${name}\n${gflops.toPrecision(3)} GFLOPS, ${isUncertain ? "about " : ""}${intensity.toPrecision(3)} FLOPs per byte`}</title>
            <circle {...{ cx, cy, r }} class={isUncertain ? "uncertain" : ""} />
            {(chosen === undefined ? isClear(point, index) : chosen === index) && (
              <text x={cx + side * (r + 4)} y={cy + 4} text-anchor={side > 0 ? "start" : "end"}>
                {name.length > 28 ? `${name.slice(0, 27)}…` : name}
              </text>
            )}
          </g>
        );
      })}
    </svg>
  );
}

/** The node has a table of roofs, and then one of points. */
export function Roofline({ node }: { node: Node }): JSX.Element {
  const [roofs, points] = node.parts;
  return (
    <div class="roofline">
      {roofs?.table && points?.table && (
        <Plot roofs={roofs.table} points={pointsOf(points.table)} />
      )}
      <div>
        {[points, roofs].map(
          (part) => part?.table && <TopTable name={part.name} table={part.table} />,
        )}
      </div>
    </div>
  );
}
