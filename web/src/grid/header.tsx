import type { ComponentChildren, JSX } from "preact";
import { adjust, go, usePlace } from "../data/place";
import { Help } from "../parts/help";
import { Icon } from "../parts/icon";
import { isNumeric, type Block, type Shown } from "./blocks";
import type { GridState } from "./state";

export function toggled(list: string[], item: string, isIn = !list.includes(item)): string[] {
  return [...list.filter((other) => other !== item), ...(isIn ? [item] : [])];
}

function directionOf(grid: GridState, title: string, isUsual: boolean) {
  if (grid.sort?.title === title) return grid.sort.isAscending ? "ascending" : "descending";
  return !grid.sort && isUsual ? "descending" : undefined;
}

/** Clicks go through both directions, and back to the usual order. */
function Sorter(props: {
  grid: GridState;
  column?: Shown;
  children: ComponentChildren;
}): JSX.Element {
  const { grid, column } = props;
  const title = column?.title ?? "Name";
  const isByMagnitude = !grid.sort && column?.isLeading && column.kind === "change";
  const direction = directionOf(grid, title, !!column?.isLeading && !isByMagnitude);
  const first = column && isNumeric(column) ? "descending" : "ascending";
  const sort = () =>
    !direction || direction === first
      ? grid.sortBy(title, (first === "ascending") === !direction)
      : grid.sortBy();
  return (
    <button
      class="grid-sorter"
      onClick={sort}
      title={isByMagnitude ? "The largest change either way comes first" : undefined}
    >
      <span class="grid-label">{props.children}</span>
      {direction && <Icon name={direction === "ascending" ? "up" : "down"} />}
      {isByMagnitude && <span class="muted">±</span>}
    </button>
  );
}

function Heading({ grid, block }: { grid: GridState; block: Block }): JSX.Element {
  const place = usePlace();
  const { title, label, columns, isStarred, isExpanded } = block;
  const [only] = columns[0]?.label ? [] : columns;
  const describe = (column: Shown) => ({
    role: "columnheader" as const,
    "aria-label": column.title,
    "aria-sort": directionOf(grid, column.title, column.isLeading && column.kind === "amount"),
  });
  const sort = (column: Shown) => describe(column) as JSX.HTMLAttributes<HTMLDivElement>;
  return (
    <div
      class={`grid-heading ${isStarred ? "starred" : ""} ${block.isPart ? "part" : ""} ${only && !isNumeric(only) ? "" : "numeric"}`}
      style={{ width: columns.reduce((sum, { width }) => sum + width, 0) }}
      {...(only ? sort(only) : { role: "presentation" })}
    >
      <div class="grid-title">
        {block.isMetric && columns.every(({ unit }) => unit !== "none") && (
          <button
            class="grid-star"
            aria-label={`Make ${label} the Data of Interest`}
            title={isStarred ? "The Data of Interest" : "Make this the Data of Interest"}
            onClick={() =>
              go({ metric: title, [`${grid.name}-sort-asc`]: [], [`${grid.name}-sort-desc`]: [] })
            }
          >
            <Icon name="star" isFilled={isStarred} />
          </button>
        )}
        {only ? (
          <Sorter grid={grid} column={only}>
            {label}
          </Sorter>
        ) : (
          <span class="clipped">{label}</span>
        )}
        <Help title={title} />
        {block.hasParts && (
          <button
            aria-label={`Parts of ${label}`}
            aria-expanded={isExpanded}
            title={isExpanded ? "Hide its parts" : "Show its parts"}
            onClick={() => adjust({ expand: toggled(place.list("expand"), title) })}
          >
            {isExpanded ? "«" : "»"}
          </button>
        )}
      </div>
      {!only && (
        <div class="grid-aspects" role="presentation">
          {columns.map((column) => (
            <div style={{ width: column.width }} {...sort(column)}>
              <Sorter grid={grid} column={column}>
                {column.label}
              </Sorter>
            </div>
          ))}
        </div>
      )}
    </div>
  );
}

interface Props {
  grid: GridState;
  heading: string;
  blocks: Block[];
  nameWidth: number;
  /** Null for as wide as fits. */
  resize: (width: number | null) => void;
}

export function Header({ grid, heading, blocks, nameWidth, resize }: Props): JSX.Element {
  const drag = ({ currentTarget, pointerId, x }: JSX.TargetedPointerEvent<HTMLElement>) => {
    if (currentTarget.hasPointerCapture(pointerId))
      resize(nameWidth + x - currentTarget.getBoundingClientRect().right);
  };
  const step = ({ key }: KeyboardEvent) => {
    if (key === "ArrowLeft" || key === "ArrowRight")
      resize(nameWidth + (key === "ArrowLeft" ? -24 : 24));
  };
  return (
    <div class="grid-header" role="row" aria-rowindex={1}>
      <div
        class="grid-heading grid-name"
        role="columnheader"
        aria-sort={directionOf(grid, "Name", false)}
        style={{ width: nameWidth }}
      >
        <div class="grid-title">
          <Sorter grid={grid}>{heading}</Sorter>
        </div>
        <div
          class="grid-handle"
          role="separator"
          aria-label="Width of the names"
          aria-orientation="vertical"
          aria-valuenow={nameWidth}
          tabIndex={0}
          onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
          onPointerMove={drag}
          onDblClick={() => resize(null)}
          onKeyDown={step}
        />
      </div>
      {blocks.map((block) => (
        <Heading key={block.title} grid={grid} block={block} />
      ))}
    </div>
  );
}
