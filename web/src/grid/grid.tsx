/* A tree of rows with columns. Only the rows in sight are in the page. */
import "./grid.css";
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { usePlace } from "../data/place";
import { useMetricsAndRatios } from "../data/result";
import { Menu, Tooltip, type Point } from "../parts/floating";
import { useFirstFocus } from "../parts/focus";
import { Answered, Notice } from "../parts/notice";
import { usePreference } from "../parts/preference";
import { rowAt, type Row, type Rows } from "./answer";
import { abridge, makeBlocks, narrow, type Block } from "./blocks";
import { useControls } from "./controls";
import { Header } from "./header";
import { Line, type Tip } from "./line";
import type { GridState } from "./state";
import { ROW_HEIGHT, useViewport } from "./viewport";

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

function Body({ grid, rows, heading, isNarrow, activate }: Props & { rows: Rows }): JSX.Element {
  const place = usePlace();
  const box = useRef<HTMLDivElement>(null);
  useFirstFocus(() => (isNarrow ? null : box.current));
  const { width, first, count, follow } = useViewport(box, grid);
  const [chosenWidth, chooseWidth] = usePreference<number | null>(`${grid.name}-names`, null);
  const [menu, setMenu] = useState<{ at: Point; row: Row }>();
  const [tip, setTip] = useState<Tip>();
  const all = makeBlocks(rows, place, useMetricsAndRatios());
  const blocks = isNarrow ? narrow(all) : grid.subject.rows === "functions" ? abridge(all) : all;
  const nameWidth = chosenWidth ?? fitNames(blocks, width);
  const inSight = rows.rows.filter(({ index }) => index >= first && index < first + count);
  const indent = indenter(inSight, nameWidth * 0.4);

  const controls = useControls({
    grid,
    rows,
    heading,
    blocks,
    activate,
    page: Math.max(count - 2, 1),
  });
  const openMenu = (event: MouseEvent, row: Row | undefined, at: Point) => {
    event.preventDefault();
    event.stopPropagation();
    if (row && !controls.isSelected(row)) controls.select(row.index, false);
    setTip(undefined);
    setMenu(row && { at, row });
  };
  const openMenuByKey = (event: MouseEvent) => {
    const line = box.current?.querySelector(".cursor")?.getBoundingClientRect();
    if (event.target === box.current && line)
      openMenu(event, rowAt(rows, grid.cursor), { x: event.x, y: line.bottom });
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
        onKeyDown={controls.onKeyDown}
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
            <Line
              key={row.key}
              {...{ grid, rows, row, blocks, controls, nameWidth, openMenu, setTip }}
              indent={indent(row)}
            />
          ))}
        </div>
      </div>
      {rows.omitted && (
        <p class="grid-omitted muted">
          {rows.omitted.toLocaleString("en-US")} smaller rows are not in this file. They count in
          every total.
        </p>
      )}
      {tip && !menu && (
        <div class="grid-tip" key={tip.text}>
          <Tooltip at={tip.at}>{tip.text}</Tooltip>
        </div>
      )}
      {menu && (
        <Menu at={menu.at} items={controls.menuItems(menu.row)} close={() => setMenu(undefined)} />
      )}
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
          <Notice text={`no row ${rows.isWhole ? "in this file " : ""}has that text in its name`} />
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
