/* What the keys, the mouse and the menu do in a grid. */
import { useState } from "preact/hooks";
import { go, usePlace } from "../data/place";
import type { MenuItem } from "../parts/floating";
import { asText, menuOf, sourceOf } from "./actions";
import { rowAt, type Row, type Rows } from "./answer";
import type { Block } from "./blocks";
import type { GridState } from "./state";

const COPY_LIMIT = 1000;

interface Setting {
  grid: GridState;
  rows: Rows;
  heading: string;
  blocks: Block[];
  /** In rows. */
  page: number;
  activate?: (row: Row) => void;
}

export interface Controls {
  isSelected(row: Row): boolean;
  select(index: number, isExtending: boolean): void;
  activate(row: Row): void;
  menuItems(row: Row): MenuItem[];
  onKeyDown(event: KeyboardEvent): void;
}

/** Where a key takes the selection. It opens and closes rows by itself. */
function press(key: string, grid: GridState, rows: Rows, page: number): number | undefined {
  const { cursor } = grid;
  const row = rowAt(rows, cursor);
  const opens = key === "ArrowRight" && row?.canOpen && !row.isOpen;
  if (row && (opens || (key === "ArrowLeft" && row.isOpen) || (key === " " && row.canOpen))) {
    grid.toggle(row);
    return cursor;
  }
  if (row && key === "*") {
    grid.openHotPath(row);
    return cursor;
  }
  const targets: Record<string, number> = {
    ArrowDown: cursor + 1,
    ArrowUp: cursor - 1,
    PageDown: cursor + page,
    PageUp: cursor - page,
    Home: 0,
    End: rows.rowCount - 1,
    ArrowRight: row?.isOpen ? cursor + 1 : cursor,
    ArrowLeft: row && row.parent >= 0 ? row.parent : cursor,
  };
  const target = targets[key];
  return target === undefined ? undefined : Math.min(Math.max(target, 0), rows.rowCount - 1);
}

async function copy(
  { grid, heading, blocks }: Setting,
  first: number,
  wanted: number,
): Promise<void> {
  const count = Math.min(wanted, COPY_LIMIT);
  const { rows } = await grid.fetch(first, count);
  const copied = rows.filter(({ index }) => index >= first && index < first + count);
  await navigator.clipboard.writeText(asText(heading, blocks, copied));
}

function showSource({ grid, rows }: Setting, row: Row): void {
  const source = sourceOf(rows, row);
  if (source) go(source);
  else if (row.canOpen) grid.toggle(row);
}

export function useControls(setting: Setting): Controls {
  const { grid, rows } = setting;
  const place = usePlace();
  /* The selection runs from the anchor to the cursor, until the rows change. */
  const [anchor, setAnchor] = useState<{ index: number; epoch: string }>();
  const epoch = grid.epoch + rows.rowCount;
  const other = anchor?.epoch === epoch ? anchor.index : grid.cursor;
  const first = Math.min(other, grid.cursor);
  const count = Math.abs(other - grid.cursor) + 1;
  const select = (index: number, isExtending: boolean) => {
    setAnchor(isExtending ? { index: other, epoch } : undefined);
    if (index !== grid.cursor) grid.moveTo(index);
  };
  const activate = setting.activate ?? ((row: Row) => showSource(setting, row));
  const menuItems = (row: Row) => [
    ...menuOf(rows, row, place),
    { label: "Open the hottest path", act: row.canOpen ? () => grid.openHotPath(row) : undefined },
    { label: "Close all rows", act: rows.open.length > 0 ? grid.closeAll : undefined },
    {
      label: count > 1 ? `Copy ${Math.min(count, COPY_LIMIT)} rows` : "Copy row",
      act: () => copy(setting, first, count),
    },
    {
      label: rows.rowCount > COPY_LIMIT ? `Copy the first ${COPY_LIMIT} rows` : "Copy all rows",
      act: () => copy(setting, 0, rows.rowCount),
    },
  ];
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.target !== event.currentTarget || event.altKey) return;
    const row = rowAt(rows, grid.cursor);
    if (event.ctrlKey || event.metaKey) {
      if (event.key !== "c") return;
      copy(setting, first, count);
    } else if (event.key === "Enter" && row) activate(row);
    else {
      const target = press(event.key, grid, rows, setting.page);
      if (target === undefined) return;
      select(target, event.shiftKey && event.key !== "*");
    }
    event.preventDefault();
  };
  const isSelected = ({ index }: Row) => index >= first && index < first + count;
  return { isSelected, select, activate, menuItems, onKeyDown };
}
