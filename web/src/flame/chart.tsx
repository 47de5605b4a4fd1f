/* The canvas, under a clear sheet that scrolls and takes the pointer and the keys. */
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { adjust, go, usePlace, type Parameters, type Place } from "../data/place";
import { startDrawing, useSize } from "../parts/canvas";
import { Menu, Tooltip, type Point } from "../parts/floating";
import { useFirstFocus } from "../parts/focus";
import { usePalette } from "../parts/theme";
import { menuOf, sourceOf, sourceOpener, zoomTo } from "./actions";
import { depthAt, MARGIN, paint, topOf, type Scene } from "./draw";
import { Facts } from "./facts";
import { pathOf, type Frame, type Graph, type Search } from "./graph";
import { boxOf, firstUsefulRow, layOut, neighbour, ROW_HEIGHT, type Weigh } from "./layout";

interface Props {
  graph: Graph;
  zoom: Frame;
  weigh: Weigh;
  search?: Search;
  isRootAtTop: boolean;
  selected?: Frame;
  select: (frame: Frame) => void;
}

/** Counts from the root, whichever end that is at, and keeps the rows that matter in view. */
function useScrolling({ graph, zoom, selected, isRootAtTop, weigh, search }: Props) {
  const sheet = useRef<HTMLDivElement>(null);
  const size = useSize(sheet);
  const [offset, setOffset] = useState(0);
  const rows = useMemo(
    () => layOut(zoom, size.width - 2 * MARGIN, weigh, search),
    [zoom, size.width, weigh, search],
  );
  const scrollTo = (wanted: number) => {
    if (!sheet.current) return;
    sheet.current.scrollTop = Math.max(wanted, 0) * (isRootAtTop ? 1 : -1);
    setOffset(Math.abs(sheet.current.scrollTop));
  };
  /* A frame that is clicked stays under the pointer, though the graph gets lower. */
  const held = useRef({ path: "", height: 0 });
  const path = pathOf(zoom);
  const isHeld = held.current.path === path && held.current.height > 0;
  useLayoutEffect(() => {
    if (isHeld) return;
    held.current.height = 0;
    scrollTo(firstUsefulRow(rows, zoom, Math.floor(size.height / ROW_HEIGHT)) * ROW_HEIGHT);
  }, [path, size.width > 0, isRootAtTop, graph.isInverted, graph.metric]);
  useLayoutEffect(() => {
    if (!selected) return;
    const near = selected.depth * ROW_HEIGHT;
    const far = near + ROW_HEIGHT + 2 * MARGIN - size.height;
    const now = Math.abs(sheet.current?.scrollTop ?? 0);
    if (now > near + ROW_HEIGHT / 2 || now < far - ROW_HEIGHT / 2)
      scrollTo(Math.min(Math.max(now, far), near));
  }, [selected && pathOf(selected)]);
  return {
    sheet,
    size,
    rows,
    offset,
    height: Math.max(rows.length * ROW_HEIGHT + 2 * MARGIN, isHeld ? held.current.height : 0),
    onScroll: () => setOffset(Math.abs(sheet.current?.scrollTop ?? 0)),
    hold: (frame: Frame) => (held.current = { path: pathOf(frame), height: offset + size.height }),
  };
}

function Beyond({ count, edge }: { count: number; edge: "top" | "bottom" }): JSX.Element | false {
  return (
    count > 0 && (
      <span class="badge flame-beyond" style={{ [edge]: MARGIN }}>
        {edge === "top" ? "↑" : "↓"} {count} more {count > 1 ? "rows" : "row"}
      </span>
    )
  );
}

export function Chart(props: Props): JSX.Element {
  const { graph, zoom, search, isRootAtTop, selected, select } = props;
  const place = usePlace();
  const palette = usePalette();
  const canvas = useRef<HTMLCanvasElement>(null);
  const { sheet, size, rows, offset, height, onScroll, hold } = useScrolling(props);
  useFirstFocus(() => sheet.current);
  const [pointer, setPointer] = useState<Point>();
  const [menu, setMenu] = useState<{ at: Point; frame: Frame }>();

  const scene: Scene = { rows, size, offset, isRootAtTop, zoom, selected, search, palette };
  const corner = () => sheet.current?.getBoundingClientRect() ?? { x: 0, y: 0 };
  const boxAt = (point: Point) => {
    const x = point.x - corner().x - MARGIN;
    const row = rows[depthAt(scene, point.y - corner().y)];
    return row?.find((box) => x >= box.x && x < box.x + Math.max(box.width, 1));
  };
  const hovered = pointer && !menu ? boxAt(pointer) : undefined;
  useLayoutEffect(() => {
    if (canvas.current) paint(startDrawing(canvas.current, size), { ...scene, hovered });
  }, [rows, size, offset, isRootAtTop, selected, hovered, palette]);

  const enter = (frame: Frame) => (hold(frame), select(frame), zoomTo(frame));
  /* The first half of a double click zooms. The second takes that step's place in the history. */
  const firstClick = useRef<{ source?: Parameters; from: Place }>();
  const onClick = (event: MouseEvent) => {
    if (event.detail < 2) {
      const box = boxAt(event);
      firstClick.current = box && {
        source: box.narrow ? undefined : sourceOf(box.frame, place),
        from: place,
      };
      if (box) enter(box.frame);
    } else if (firstClick.current?.source) {
      const { source, from } = firstClick.current;
      const step = location.hash === `#${from.text}` ? go : adjust;
      step({ ...source, "flame-zoom": from.get("flame-zoom") });
    }
  };
  const onContextMenu = (event: MouseEvent) => {
    event.preventDefault();
    const byKey = event.button !== 2 && !event.ctrlKey;
    const box = byKey ? boxOf(rows, selected ?? zoom) : boxAt(event);
    if (!box || box.narrow) return;
    const { x, y } = corner();
    const beside = { x: x + MARGIN + box.x, y: y + topOf(scene, box.frame.depth) + ROW_HEIGHT };
    select(box.frame);
    setMenu({ at: byKey ? beside : { x: event.x, y: event.y }, frame: box.frame });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const frame = selected && boxOf(rows, selected) ? selected : zoom;
    const move = (across: number, down: number) => () =>
      select(neighbour(rows, frame, across, isRootAtTop ? down : -down) ?? frame);
    const keys: Record<string, (() => void) | undefined> = {
      ArrowLeft: move(-1, 0),
      ArrowRight: move(1, 0),
      ArrowUp: move(0, -1),
      ArrowDown: move(0, 1),
      Enter: event.shiftKey ? sourceOpener(frame, place) : () => enter(frame),
      Backspace: () => enter(zoom.parent ?? zoom),
      Escape: () => zoomTo(graph.root),
    };
    const act = event.altKey || event.ctrlKey || event.metaKey ? undefined : keys[event.key];
    if (!act) return;
    event.preventDefault();
    setPointer(undefined);
    act();
  };

  const [before, shown] = [Math.floor(offset / ROW_HEIGHT), Math.round(size.height / ROW_HEIGHT)];
  return (
    <div class="flame-chart">
      <canvas ref={canvas} aria-hidden="true" />
      <div
        ref={sheet}
        class="flame-sheet"
        style={{
          flexDirection: isRootAtTop ? "column" : "column-reverse",
          cursor: hovered && "pointer",
        }}
        role="application"
        aria-label="Flame graph"
        aria-description="Arrows move, Enter zooms in, Backspace zooms out, Shift+Enter opens the source"
        tabIndex={0}
        onPointerMove={({ x, y }) => setPointer({ x, y })}
        onPointerLeave={() => setPointer(undefined)}
        {...{ onScroll, onClick, onContextMenu, onKeyDown }}
      >
        <div style={{ height }} />
      </div>
      <Beyond count={before} edge={isRootAtTop ? "top" : "bottom"} />
      <Beyond count={rows.length - before - shown} edge={isRootAtTop ? "bottom" : "top"} />
      {pointer && hovered && (
        <Tooltip at={pointer}>
          <Facts graph={graph} box={hovered} />
        </Tooltip>
      )}
      {menu && (
        <Menu
          at={menu.at}
          items={menuOf(graph, menu.frame, place)}
          close={() => setMenu(undefined)}
        />
      )}
    </div>
  );
}
