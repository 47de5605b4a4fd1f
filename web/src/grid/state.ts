/* What one grid asks, what it has, and how that changes. The sort, the search, the open rows and
 * the selection are in the URL, under names that start with the grid's. */
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { ask, useAnswer, type Answer } from "../data/backend";
import { adjust, spell, usePlace, type Parameters } from "../data/place";
import { useInterest } from "../data/result";
import { rowAt, type Growth, type Row, type Rows } from "./answer";
import { arrange, type Arrangement } from "./whole";

/** So that a question stays within what a server takes. */
const OPEN_LIMIT = 5000;
const SETTLE_MS = 120;

interface Subject {
  rows: Growth;
  "group-by"?: string;
  focus?: string;
}

export interface GridState {
  name: string;
  subject: Subject;
  answer: Answer<Rows>;
  /** Changes when the rows at the top may be others. */
  epoch: string;
  sort?: { title: string; isAscending: boolean };
  search: string;
  /** The index of the selected row, which may not have come yet. */
  cursor: number;
  /** The selected row, once the keys have come to rest. */
  chosen?: Row;
  show(first: number, count: number): void;
  fetch(first: number, count: number): Promise<Rows>;
  moveTo(index: number): void;
  toggle(row: Row): void;
  openHotPath(row: Row): void;
  closeAll(): void;
  sortBy(title?: string, isAscending?: boolean): void;
  searchFor(text: string): void;
}

/** A held key would write to the URL more often than browsers allow. */
function useCursor(
  answer: Answer<Rows>,
  selected: string | undefined,
  keep: (key: string) => void,
) {
  const rows = answer.value;
  const [moved, moveTo] = useState<number>();
  const key = rows && moved !== undefined ? rowAt(rows, moved)?.key : undefined;
  useLayoutEffect(() => {
    if (!key) return;
    if (key === selected) return moveTo(undefined);
    const timer = setTimeout(() => keep(key), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [key, selected]);
  /* While the selected row is on its way, the one before stays. */
  const last = useRef<string>();
  const find = (wanted?: string) => rows?.rows.find((row) => row.key === wanted);
  const chosen =
    find(selected) ??
    (answer.isStale ? find(last.current) : undefined) ??
    (rows && rowAt(rows, rows.selected));
  last.current = key ?? chosen?.key;
  return { cursor: moved ?? chosen?.index ?? 0, chosen, moveTo };
}

/** `rowName` is the selection's name in the URL. */
export function useGrid(name: string, subject: Subject, rowName = `${name}-row`): GridState {
  const place = usePlace();
  const own = (part: string) => place.get(`${name}-${part}`);
  const [window, setWindow] = useState({ first: 0, count: 100 });
  const about: Parameters = {
    ...place.scope,
    ...subject,
    baseline: place.get("baseline"),
    metric: useInterest().title,
  };
  const order = {
    "sort-asc": own("sort-asc"),
    "sort-desc": own("sort-desc"),
    search: own("search"),
  };
  const arrangement: Arrangement = { ...order, open: own("open"), select: place.get(rowName) };
  const columns = { column: place.list("column"), expand: place.list("expand") };
  const question = { ...about, ...columns, ...arrangement };
  const settle = (rows: Rows, more?: Arrangement) =>
    rows.isWhole
      ? arrange(rows, { ...arrangement, ...more }, subject.rows.startsWith("calle"))
      : rows;

  const asked = useAnswer<Rows>("grid", { ...question, ...window });
  const rows = useMemo(() => asked.value && settle(asked.value), [asked.value, spell(question)]);
  const answer = { ...asked, value: rows };
  const { cursor, chosen, moveTo } = useCursor(answer, arrangement.select, (key) =>
    adjust({ [rowName]: key }),
  );
  const change = (parts: Record<string, string | undefined>, row?: string) => {
    moveTo(undefined);
    const named = Object.entries(parts).map(([part, value]) => [`${name}-${part}`, value]);
    adjust({ ...Object.fromEntries(named), ...(row && { [rowName]: row }) });
  };
  const setOpen = (keys: string[], row?: string) =>
    change({ open: keys.slice(0, OPEN_LIMIT).join(".") || "0" }, row);
  const open = arrangement.open?.split(".").filter((key) => key !== "0") ?? rows?.open ?? [];
  const title = order["sort-asc"] ?? order["sort-desc"];
  const isKnown = title === "Name" || rows?.columns.some((column) => column.title === title);

  return {
    name,
    subject,
    answer,
    epoch: spell({ ...about, ...order }),
    sort: title && isKnown ? { title, isAscending: !!order["sort-asc"] } : undefined,
    search: order.search ?? "",
    cursor,
    chosen,
    moveTo,
    show: (first, count) =>
      setWindow((old) => (old.first === first && old.count === count ? old : { first, count })),
    fetch: async (first, count) => settle(await ask<Rows>("grid", { ...question, first, count })),
    toggle: ({ key, isOpen }) =>
      setOpen([...open.filter((other) => other !== key), ...(isOpen ? [] : [key])], key),
    openHotPath: async ({ key }) => {
      const hot = { hot: key };
      const opened = settle(await ask<Rows>("grid", { ...question, ...hot, count: 0 }), hot);
      setOpen(opened.open, rowAt(opened, opened.selected)?.key);
    },
    closeAll: () => setOpen([]),
    sortBy: (title, isAscending) =>
      change({
        "sort-asc": isAscending ? title : undefined,
        "sort-desc": isAscending ? undefined : title,
      }),
    searchFor: (search) => change({ search, open: undefined, row: undefined }),
  };
}
