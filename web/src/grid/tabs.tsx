/* Bottom-up, Top-down and Caller/Callee. */
import type { ComponentChildren, JSX } from "preact";
import { backend } from "../data/backend";
import { go, usePlace } from "../data/place";
import { useResult } from "../data/result";
import { usePreference } from "../parts/preference";
import { Split } from "../parts/split";
import { StackPane } from "../stacks/pane";
import { selectionOf } from "./actions";
import type { Row } from "./answer";
import { Grid } from "./grid";
import { GroupingPicker, headingOf } from "./grouping";
import { useGrid, type GridState } from "./state";
import { Toolbar } from "./toolbar";

/** In a narrower one, a deep tree needs the room more than the stacks do. */
const WIDE_WINDOW = 1600;

function GridWithStacks(props: {
  grid: GridState;
  heading: string;
  children: ComponentChildren;
}): JSX.Element {
  const { grid, heading, children } = props;
  const [hasStacks, showStacks] = usePreference(
    `${grid.name}-stacks`,
    !backend.contents && (grid.subject.rows === "groups" || innerWidth >= WIDE_WINDOW),
  );
  const rows = grid.answer.value;
  const stacks = (
    <button
      aria-pressed={hasStacks}
      title="The stacks of the selected row"
      onClick={() => showStacks(!hasStacks)}
    >
      Stack pane
    </button>
  );
  return (
    <div class="pane">
      <Toolbar grid={grid} last={stacks}>
        {children}
      </Toolbar>
      <Split name="call stacks" direction="row" share={0.23}>
        <Grid grid={grid} heading={heading} />
        {hasStacks && rows && grid.chosen && <StackPane {...selectionOf(rows, grid.chosen)} />}
      </Split>
    </div>
  );
}

export function BottomUp(): JSX.Element {
  const result = useResult();
  const list = usePlace().get("group-by") ?? result.levels;
  const grid = useGrid("bottom-up", { rows: "groups", "group-by": list });
  const levels =
    (!grid.answer.isStale && grid.answer.value?.levels.slice(0, -1)) || list.split(",");
  return (
    <GridWithStacks grid={grid} heading={headingOf(levels, result.groupings)}>
      <GroupingPicker levels={levels} />
    </GridWithStacks>
  );
}

export function TopDown(): JSX.Element {
  const grid = useGrid("top-down", { rows: "callees" });
  const { chosen } = grid;
  return (
    <GridWithStacks grid={grid} heading="Function Stack">
      <button
        disabled={!chosen?.canOpen}
        title="From the selected row (*)"
        onClick={() => chosen && grid.openHotPath(chosen)}
      >
        Open the hottest path
      </button>
      <button onClick={grid.closeAll}>Close all</button>
    </GridWithStacks>
  );
}

function Neighbours(props: {
  rows: "callers" | "callees";
  heading: string;
  focus: Row;
}): JSX.Element {
  const { rows, heading, focus } = props;
  const grid = useGrid(rows, { rows, focus: focus.thing });
  const refocus = ({ thing }: Row) => go({ focus: thing, "functions-search": undefined });
  return <Grid grid={grid} heading={heading} isNarrow activate={refocus} />;
}

export function CallerCallee(): JSX.Element {
  const grid = useGrid("functions", { rows: "functions" }, "focus");
  const focus = grid.chosen;
  return (
    <div class="pane">
      <Toolbar grid={grid}>
        <span class="muted clipped">Double-click a caller or a callee to follow it.</span>
      </Toolbar>
      <Split name="callers and callees" direction="row" share={0.43}>
        <Grid grid={grid} heading="Function" />
        {focus && (
          <Split name="callees" direction="column" share={0.5}>
            <Neighbours rows="callers" heading="Callers" focus={focus} />
            <Neighbours rows="callees" heading="Callees" focus={focus} />
          </Split>
        )}
      </Split>
    </div>
  );
}
