/* One row of a grid. */
import type { JSX } from "preact";
import type { Point } from "../parts/floating";
import { fullName } from "./actions";
import type { Row, Rows } from "./answer";
import type { Block } from "./blocks";
import { Cell, Name } from "./cells";
import type { Controls } from "./controls";
import type { GridState } from "./state";
import { ROW_HEIGHT } from "./viewport";

export interface Tip {
  at: Point;
  text: string;
}

interface Props {
  grid: GridState;
  rows: Rows;
  row: Row;
  blocks: Block[];
  controls: Controls;
  nameWidth: number;
  indent: number;
  openMenu: (event: MouseEvent, row: Row, at: Point) => void;
  setTip: (tip: Tip | undefined) => void;
}

export function Line(props: Props): JSX.Element {
  const { grid, rows, row, controls, setTip } = props;
  const explain = ({ currentTarget, x, y }: JSX.TargetedMouseEvent<HTMLElement>) => {
    const isCut = [...currentTarget.children].some((part) => part.scrollWidth > part.clientWidth);
    const text = fullName(rows, row);
    setTip(isCut || text !== row.name ? { at: { x, y }, text } : undefined);
  };
  return (
    <div
      id={`${grid.name}-${row.index}`}
      class={row.index === grid.cursor ? "grid-row cursor" : "grid-row"}
      role="row"
      aria-rowindex={row.index + 2}
      aria-level={row.depth + 1}
      aria-expanded={row.canOpen ? row.isOpen : undefined}
      aria-selected={controls.isSelected(row)}
      style={{ top: row.index * ROW_HEIGHT }}
      onMouseDown={(event) => event.button === 0 && controls.select(row.index, event.shiftKey)}
      onDblClick={() => controls.activate(row)}
      onContextMenu={(event) => props.openMenu(event, row, { x: event.x, y: event.y })}
    >
      <div
        class="grid-name"
        role="rowheader"
        aria-label={row.name}
        style={{ width: props.nameWidth }}
        onMouseEnter={explain}
        onMouseLeave={() => setTip(undefined)}
      >
        <Name
          row={row}
          indent={props.indent}
          search={grid.search}
          toggle={() => grid.toggle(row)}
        />
      </div>
      {props.blocks.map((block) =>
        block.columns.map((column) => <Cell rows={rows} row={row} block={block} column={column} />),
      )}
    </div>
  );
}
