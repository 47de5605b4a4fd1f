/* A histogram: columns, and under them the bands that they fall in. */
import "./chart.css";
import type { JSX } from "preact";
import { format, formatShare, type Unit } from "../data/format";
import type { Bin, Histogram } from "./items";

/** With more bins than this, only some have room for a label. */
const MOST_LABELS = 9;

function labelOf({ low, high, label }: Bin): string {
  if (label) return label;
  return high === null ? `${low}+` : high === low ? `${low}` : `${low}–${high}`;
}

/** Runs of bins in one band. */
function bandsOf(bins: Bin[]): { name: string; count: number }[] {
  const bands: { name: string; count: number }[] = [];
  for (const { band } of bins) {
    const last = bands.at(-1);
    if (last && last.name === band) last.count++;
    else if (band) bands.push({ name: band, count: 1 });
  }
  return bands;
}

/** From 0 to 1 along the axis, for whole numbers of threads. Each stands at the middle of its room. */
function positionOf(value: number, bins: Bin[]): number {
  const index = Math.max(
    bins.findLastIndex(({ low }) => low - 0.5 <= value),
    0,
  );
  const { low, high } = bins[index] as Bin;
  return (index + Math.min((value - low + 0.5) / ((high ?? low) - low + 1), 1)) / bins.length;
}

interface Props {
  histogram: Histogram;
  unit: Unit;
  /** On the mean. */
  remark?: string;
}

export function Chart({ histogram, unit, remark }: Props): JSX.Element {
  const { bins, axis, measure, mean } = histogram;
  const largest = Math.max(...bins.map(({ amount }) => amount));
  const total = bins.reduce((sum, { amount }) => sum + amount, 0);
  const stride = Math.ceil(bins.length / MOST_LABELS);
  const tallest = bins.find(({ amount }) => amount === largest);
  return (
    <figure class={`chart ${stride > 1 ? "dense" : ""} ${bins[0]?.label ? "worded" : ""}`}>
      <figcaption class="muted">
        {measure} by {axis}
        {mean !== undefined && `: ${mean.toFixed(2)} ${remark}`}
      </figcaption>
      <div class="plot" role="list">
        {bins.map((bin, i) => {
          const amount = format(bin.amount, unit);
          const label = `${axis} ${labelOf(bin)}: ${amount}, ${formatShare(bin.amount, total)}`;
          return (
            <div class="bin" role="listitem" aria-label={label} title={label} data-band={bin.band}>
              <i style={{ height: `${largest && (100 * bin.amount) / largest}%` }}>
                {(stride === 1 || bin === tallest) && <b>{amount}</b>}
              </i>
              {i % stride === 0 && (
                <span>{labelOf(bin).replace(/ (?=to|or)|(?<=under) /, "\n")}</span>
              )}
            </div>
          );
        })}
        {mean !== undefined && (
          <div class="mean" style={{ left: `${100 * positionOf(mean, bins)}%` }}>
            <span>average</span>
          </div>
        )}
      </div>
      <div class="bands">
        {bandsOf(bins).map(({ name, count }) => (
          <div data-band={name} style={{ flex: count }} title={name}>
            {count > bins.length / 16 && name}
          </div>
        ))}
      </div>
    </figure>
  );
}
