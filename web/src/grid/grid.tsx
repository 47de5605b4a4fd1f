/* A tree of rows with columns. Only the rows in sight are in the page. */
import "./grid.css";
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { go, usePlace } from "../data/place";
import { useResult } from "../data/result";
import { Menu, Tooltip, type MenuItem, type Point } from "../parts/floating";
import { Answered, Notice } from "../parts/notice";
import { usePreference } from "../parts/preference";
import { asText, fullName, menuOf, sourceOf } from "./actions";
import { rowAt, type Row, type Rows } from "./answer";
import { makeBlocks, narrow, type Block } from "./blocks";
import { Cell, Name } from "./cells";
import { Header } from "./header";
import type { GridState } from "./state";
import { ROW_HEIGHT, useViewport } from "./viewport";

const COPY_LIMIT = 1000;
const INDENT = 14;
const NARROWEST_NAME = 120;

interface Props {
  grid: GridState;
  heading: string;
  isNarrow?: boolean;
  /** For Enter and a double click, in place of showing the source. */
  activate?: (row: Row) => void;
}

/** The metrics keep their room, and so do as many details as leave enough for names. */
function fitNames(blocks: Block[], room: number): number {
  for (const { columns } of blocks) {
    const width = columns.reduce((sum, column) => sum + column.width, 0);
    if (columns[0]?.kind === "detail" && room - width < 380) break;
    room -= width;
  }
  return Math.max(room, 240);
}

/** In a deep tree, the rows in sight move left, and then closer together. */
function indenter(rows: Row[], room: number): (row: Row) => number {
  const depths = rows.map((row) => row.depth);
  const deepest = Math.max(...depths);
  const base = Math.min(Math.max(deepest - Math.floor(room / INDENT), 0), ...depths);
  const step = Math.min(INDENT, room / (deepest - base));
  return (row) => (row.depth - base) * step;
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

function Body({ grid, rows, heading, isNarrow, activate }: Props & { rows: Rows }): JSX.Element {
  const place = usePlace();
  const box = useRef<HTMLDivElement>(null);
  const { width, first, count, follow } = useViewport(box, grid);
  const [chosenWidth, chooseWidth] = usePreference<number | null>(`${grid.name}-names`, null);
  const [anchor, setAnchor] = useState<{ index: number; epoch: string }>();
  const [menu, setMenu] = useState<{ at: Point; row: Row }>();
  const [tip, setTip] = useState<{ at: Point; text: string }>();
  const all = makeBlocks(rows, place, useResult().metrics);
  const blocks = isNarrow ? narrow(all) : all;
  const nameWidth = chosenWidth ?? fitNames(blocks, width);
  const inSight = rows.rows.filter(({ index }) => index >= first && index < first + count);
  const indent = indenter(inSight, nameWidth * 0.4);

  const epoch = grid.epoch + rows.rowCount;
  const other = anchor?.epoch === epoch ? anchor.index : grid.cursor;
  const [low, high] = [Math.min(other, grid.cursor), Math.max(other, grid.cursor)];
  const select = (index: number, extends_: boolean) => {
    setAnchor(extends_ ? { index: other, epoch } : undefined);
    if (index !== grid.cursor) grid.moveTo(index);
  };
  const copy = async (from: number, length: number) => {
    const fetched = await grid.fetch(from, Math.min(length, COPY_LIMIT));
    const wanted = fetched.rows.filter(
      ({ index }) => index >= from && index < from + Math.min(length, COPY_LIMIT),
    );
    await navigator.clipboard.writeText(asText(heading, blocks, wanted));
  };
  const act =
    activate ??
    ((row: Row) =>
      sourceOf(rows, row) ? go(sourceOf(rows, row) ?? {}) : row.canOpen && grid.toggle(row));
  const items = (row: Row): MenuItem[] => [
    ...menuOf(rows, row, place),
    { label: "Open the hottest path", act: row.canOpen ? () => grid.openHotPath(row) : undefined },
    { label: "Close all rows", act: rows.open.length > 0 ? grid.closeAll : undefined },
    {
      label: high > low ? `Copy ${Math.min(high - low + 1, COPY_LIMIT)} rows` : "Copy row",
      act: () => copy(low, high - low + 1),
    },
    {
      label: rows.rowCount > COPY_LIMIT ? `Copy the first ${COPY_LIMIT} rows` : "Copy all rows",
      act: () => copy(0, rows.rowCount),
    },
  ];

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.target !== box.current || event.altKey) return;
    const row = rowAt(rows, grid.cursor);
    if (event.ctrlKey || event.metaKey) {
      if (event.key !== "c") return;
      copy(low, high - low + 1);
    } else if (event.key === "Enter" && row) act(row);
    else {
      const target = press(event.key, grid, rows, Math.max(count - 2, 1));
      if (target === undefined) return;
      select(target, event.shiftKey && event.key !== "*");
    }
    event.preventDefault();
  };
  const openMenu = (event: MouseEvent, row: Row | undefined, at: Point) => {
    event.preventDefault();
    event.stopPropagation();
    if (row && (row.index < low || row.index > high)) select(row.index, false);
    setTip(undefined);
    setMenu(row && { at, row });
  };
  const openMenuByKey = (event: MouseEvent) => {
    const line = box.current?.querySelector(".cursor")?.getBoundingClientRect();
    if (event.target === box.current && line)
      openMenu(event, rowAt(rows, grid.cursor), { x: event.x, y: line.bottom });
  };
  const explain = ({ currentTarget, x, y }: JSX.TargetedMouseEvent<HTMLElement>, row: Row) => {
    const isCut = [...currentTarget.children].some((part) => part.scrollWidth > part.clientWidth);
    const text = fullName(rows, row);
    setTip(isCut || text !== row.name ? { at: { x, y }, text } : undefined);
  };

  return (
    <>
      <div
        class="grid"
        role="treegrid"
        aria-label={heading}
        aria-rowcount={rows.rowCount + 1}
        aria-multiselectable
        aria-activedescendant={`${grid.name}-${grid.cursor}`}
        tabIndex={0}
        ref={box}
        onScroll={() => (follow(), setTip(undefined))}
        onKeyDown={onKeyDown}
        onContextMenu={openMenuByKey}
      >
        <Header
          grid={grid}
          heading={heading}
          blocks={blocks}
          nameWidth={nameWidth}
          resize={(wanted) =>
            chooseWidth(wanted === null ? null : Math.max(Math.round(wanted), NARROWEST_NAME))
          }
        />
        <div role="rowgroup" style={{ height: rows.rowCount * ROW_HEIGHT }}>
          {inSight.map((row) => (
            <div
              key={row.key}
              id={`${grid.name}-${row.index}`}
              class={row.index === grid.cursor ? "grid-row cursor" : "grid-row"}
              role="row"
              aria-rowindex={row.index + 2}
              aria-level={row.depth + 1}
              aria-expanded={row.canOpen ? row.isOpen : undefined}
              aria-selected={row.index >= low && row.index <= high}
              style={{ top: row.index * ROW_HEIGHT }}
              onMouseDown={(event) => event.button === 0 && select(row.index, event.shiftKey)}
              onDblClick={() => act(row)}
              onContextMenu={(event) => openMenu(event, row, { x: event.x, y: event.y })}
            >
              <div
                class="grid-name"
                role="rowheader"
                aria-label={row.name}
                style={{ width: nameWidth }}
                onMouseEnter={(event) => explain(event, row)}
                onMouseLeave={() => setTip(undefined)}
              >
                <Name
                  row={row}
                  indent={indent(row)}
                  search={grid.search}
                  toggle={() => grid.toggle(row)}
                />
              </div>
              {blocks.map((block) =>
                block.columns.map((column) => (
                  <Cell rows={rows} row={row} block={block} column={column} />
                )),
              )}
            </div>
          ))}
        </div>
      </div>
      {tip && !menu && (
        <div class="grid-tip" key={tip.text}>
          <Tooltip at={tip.at}>{tip.text}</Tooltip>
        </div>
      )}
      {menu && <Menu at={menu.at} items={items(menu.row)} close={() => setMenu(undefined)} />}
    </>
  );
}

export function Grid(props: Props): JSX.Element {
  const { answer, search } = props.grid;
  const place = usePlace();
  const isFiltered = place.list("filter").length + place.list("time-filter").length > 0;
  return (
    <Answered answer={answer}>
      {(rows) =>
        rows.rowCount > 0 ? (
          <Body {...props} rows={rows} />
        ) : search ? (
          <Notice text="no row has that text in its name" />
        ) : (
          <Notice
            text={
              isFiltered
                ? "the filters leave nothing to show here"
                : "this result has nothing to show here"
            }
          />
        )
      }
    </Answered>
  );
}
