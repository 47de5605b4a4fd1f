import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { adjust, usePlace } from "../data/place";
import { isRatio, useMetricsAndRatios, useResult } from "../data/result";
import { Menu, type MenuItem, type Point } from "../parts/floating";
import { Icon } from "../parts/icon";
import type { Rows } from "./answer";
import { isShown, wholeOf } from "./blocks";
import { STACKED } from "./cells";
import { toggled } from "./header";
import type { GridState } from "./state";

function ColumnPicker({ rows }: { rows?: Rows }): JSX.Element {
  const place = usePlace();
  const metrics = useMetricsAndRatios();
  const [at, setAt] = useState<Point>();
  const items = (rows: Rows): MenuItem[] => {
    const wholes = rows.isWhole
      ? []
      : metrics.filter((own) => !isRatio(own) && !wholeOf(own.title, metrics));
    const present = rows.columns.filter(
      ({ metric, standsAlone }) => !metric || standsAlone || !wholeOf(metric, metrics),
    );
    const titles = new Set([
      ...wholes.map(({ title }) => title),
      ...present.map(({ metric, title }) => metric ?? title),
    ]);
    return [...titles].map((title) => {
      const isChecked = isShown(title, rows, place, metrics);
      const flip = () =>
        adjust({
          column: toggled(place.list("column"), title, !isChecked),
          "no-column": toggled(place.list("no-column"), title, isChecked),
        });
      return {
        label: title.replaceAll(":", ": "),
        isChecked,
        act: title === rows.interest ? undefined : flip,
      };
    });
  };
  const open = ({ currentTarget }: JSX.TargetedMouseEvent<HTMLElement>) => {
    const { left, bottom } = currentTarget.getBoundingClientRect();
    setAt({ x: left, y: bottom });
  };
  return (
    <>
      <button aria-haspopup="menu" disabled={!rows} onClick={open}>
        Columns <Icon name="down" />
      </button>
      {at && rows && <Menu at={at} items={items(rows)} close={() => setAt(undefined)} />}
    </>
  );
}

/** What the colours of the bars mean, where there is more than one. */
function Key({ rows }: { rows: Rows }): JSX.Element | null {
  const baseline = usePlace().get("baseline");
  const { name } = useResult();
  const swatch = (colour: string, text: string) => (
    <>
      <i style={{ background: `var(${colour})` }} /> {text}
    </>
  );
  if (baseline)
    return (
      <span class="grid-key muted clipped" title={`Change is ${name} minus ${baseline}`}>
        {swatch("--better", "less")} {swatch("--worse", `more than in ${baseline}`)}
      </span>
    );
  const parts = Object.entries(STACKED).filter(([part]) =>
    rows.columns.some(
      ({ metric, total, standsAlone }) => metric?.endsWith(part) && total && !standsAlone,
    ),
  );
  return parts.length === 0 ? null : (
    <span class="grid-key muted clipped">
      {swatch("--running", "Effective")}
      {parts.map(([part, colour]) => swatch(colour, part.replace(" Time", "")))}
    </span>
  );
}

export function Toolbar({
  grid,
  children,
  last,
}: {
  grid: GridState;
  children?: ComponentChildren;
  last?: ComponentChildren;
}): JSX.Element {
  const rows = grid.answer.value;
  const toRows = ({ key, currentTarget }: JSX.TargetedKeyboardEvent<HTMLElement>) => {
    if (key === "Enter" || key === "ArrowDown")
      currentTarget.closest(".pane")?.querySelector<HTMLElement>(".grid")?.focus();
  };
  return (
    <div class="toolbar grid-toolbar">
      {children}
      {rows && <Key rows={rows} />}
      <span class="spacer" />
      <label class="search">
        <Icon name="search" />
        <input
          type="search"
          aria-label="Search by name"
          placeholder="Search by name"
          value={grid.search}
          onInput={(event) => grid.searchFor(event.currentTarget.value)}
          onKeyDown={toRows}
        />
      </label>
      <ColumnPicker rows={rows} />
      {last}
    </div>
  );
}
