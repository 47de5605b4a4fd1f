/* The traffic between ranks as a heat map: a row for each sender, a column for each receiver. */
import "./matrix.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { format } from "../data/format";
import type { Matrix } from "./items";

const MOST_LABELS = 8;
/** Of the full colour, so that the smallest flow still differs from none. */
const FAINTEST = 0.12;

export function HeatMap({ matrix }: { matrix: Matrix }): JSX.Element {
  const { rankCount, blockSize, size, cells } = matrix;
  const [pointed, setPointed] = useState<string>();
  const largest = Math.max(...cells.map(([, , bytes]) => bytes));
  const nameOf = (block: number) => {
    const [first, last] = [block * blockSize, Math.min((block + 1) * blockSize, rankCount) - 1];
    return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
  };
  const stride = Math.ceil(size / MOST_LABELS);
  const ticks = Array.from({ length: Math.ceil(size / stride) }, (_, i) => i * stride);
  const placeOf = (block: number) => `${(100 * (block + 0.5)) / size}%`;
  return (
    <figure class="matrix">
      <span class="to muted">To rank</span>
      <span class="from muted">From rank</span>
      <div class="across muted" aria-hidden="true">
        {ticks.map((block) => (
          <span style={{ left: placeOf(block) }}>{block * blockSize}</span>
        ))}
      </div>
      <div class="down muted" aria-hidden="true">
        {ticks.map((block) => (
          <span style={{ top: placeOf(block) }}>{block * blockSize}</span>
        ))}
      </div>
      <svg
        viewBox={`0 0 ${size} ${size}`}
        role="group"
        aria-label="Traffic matrix"
        onMouseLeave={() => setPointed(undefined)}
      >
        {cells.map(([from, to, bytes, count]) => {
          const amount = `${format(bytes, "bytes")} in ${format(count, "number")} transfers`;
          const label = `From ${nameOf(from)} to ${nameOf(to)}: ${amount}`;
          return (
            <rect
              x={to}
              y={from}
              width={1}
              height={1}
              role="img"
              aria-label={label}
              fill-opacity={FAINTEST + (1 - FAINTEST) * (bytes / (largest || 1))}
              onMouseEnter={() => setPointed(label)}
            />
          );
        })}
      </svg>
      <figcaption class="muted">
        {pointed ?? (
          <>
            0 B <i /> {format(largest, "bytes")}
            {blockSize > 1 && `, in blocks of ${blockSize} ranks`}
          </>
        )}
      </figcaption>
    </figure>
  );
}
