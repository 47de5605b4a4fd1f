import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { adjust, usePlace } from "../data/place";
import { useResult } from "../data/result";
import { Menu, type MenuItem, type Point } from "../parts/floating";
import { Icon } from "../parts/icon";
import type { Rows } from "./answer";
import { isShown, wholeOf } from "./blocks";
import { toggled } from "./header";
import type { GridState } from "./state";

function ColumnPicker({ rows }: { rows?: Rows }): JSX.Element {
  const place = usePlace();
  const { metrics } = useResult();
  const [at, setAt] = useState<Point>();
  const items = (rows: Rows): MenuItem[] => {
    const wholes = rows.isWhole ? [] : metrics.filter(({ title }) => !wholeOf(title, metrics));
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

function Sign({ baseline }: { baseline: string }): JSX.Element {
  return (
    <span class="grid-sign muted clipped" title={`Change is ${useResult().name} minus ${baseline}`}>
      <i style={{ background: "var(--better)" }} /> less
      <i style={{ background: "var(--worse)" }} /> more than in {baseline}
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
  const baseline = usePlace().get("baseline");
  const rows = grid.answer.value;
  const toRows = ({ key, currentTarget }: JSX.TargetedKeyboardEvent<HTMLElement>) => {
    if (key === "Enter" || key === "ArrowDown")
      currentTarget.closest(".pane")?.querySelector<HTMLElement>(".grid")?.focus();
  };
  return (
    <div class="toolbar grid-toolbar">
      {children}
      {baseline && <Sign baseline={baseline} />}
      <span class="spacer" />
      <input
        type="search"
        aria-label="Search by name"
        placeholder="Search by name"
        value={grid.search}
        onInput={(event) => grid.searchFor(event.currentTarget.value)}
        onKeyDown={toRows}
      />
      <ColumnPicker rows={rows} />
      {last}
    </div>
  );
}
