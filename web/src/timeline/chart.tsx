/* The rows that scroll: labels, the picture, and what the pointer does on it. */
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Unit } from "../data/format";
import type { Parameters } from "../data/place";
import { useSize } from "../parts/canvas";
import type { Point } from "../parts/floating";
import { Notice } from "../parts/notice";
import { usePalette } from "../parts/theme";
import type { Tracks } from "./answers";
import { drawArrows, findWakeUps } from "./draw/links";
import { begin, drawPicture } from "./draw/picture";
import type { Scene } from "./draw/scene";
import { find } from "./hover";
import { Labels } from "./labels";
import { arrange, bottomOf, Viewport } from "./rows";
import { Scale } from "./scale";
import { Selection, useDrag } from "./selection";
import { steerByKey, type Steering } from "./steering";
import { useStore } from "./store";
import { Tip, useMoment } from "./tip";

const LABEL_WIDTH = 200;

/** From the corner of the picture, and from that of the window. */
type Pointer = Point & { onPage: Point };

/** Keys work while the pointer or the focus is in the timeline, unless they are being typed. */
function useKeys(area: { current: HTMLElement | null }, act: (key: string) => boolean): void {
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const isTyped = (event.target as Element).closest("input, select, textarea, dialog");
      const isHere = area.current?.closest(".timeline")?.matches(":hover, :focus-within");
      if (isTyped || !isHere || event.ctrlKey || event.metaKey || event.altKey) return;
      if (!act(event.key)) return;
      event.preventDefault();
      event.stopPropagation();
    };
    addEventListener("keydown", listen, true);
    return () => removeEventListener("keydown", listen, true);
  });
}

function steerByWheel(event: WheelEvent, steering: Steering, scale: Scale): void {
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
  if (event.ctrlKey || event.metaKey) {
    /* A pinch comes as many small turns, and a wheel as few large ones. */
    const turn = Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY * unit), 35);
    steering.zoom(Math.exp(turn / 100), scale.time(event.offsetX));
  } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
    steering.pan((sideways * unit) / scale.width);
  } else {
    return;
  }
  event.preventDefault();
}

function Plot(props: {
  scene: Scene;
  scope: Parameters;
  steering: Steering;
  showsCriticalPath: boolean;
}): JSX.Element {
  const { scene, steering, showsCriticalPath } = props;
  const { scale } = scene;
  const picture = useRef<HTMLCanvasElement>(null);
  const overlay = useRef<HTMLCanvasElement>(null);
  const [pointer, setPointer] = useState<Pointer>();
  const drag = useDrag(steering, scale);
  const finding = pointer && !drag.isDragging ? find(scene, pointer) : undefined;
  const moment = useMoment(props.scope, finding);
  const wait = moment?.wait;
  useKeys(picture, (key) => {
    if (key !== "Escape" || !drag.isDragging)
      return steerByKey(steering, key, pointer && scale.time(pointer.x));
    drag.cancel();
    return true;
  });
  useLayoutEffect(() => {
    const wakeUps = showsCriticalPath ? undefined : findWakeUps(scene);
    if (picture.current)
      drawPicture(begin(picture.current, scene), scene, wakeUps ?? [], showsCriticalPath);
  }, [scene, showsCriticalPath]);
  useLayoutEffect(() => {
    if (overlay.current && wait && finding)
      drawArrows(begin(overlay.current, scene), scene, [{ ...wait, waiter: finding.track.id }], 2);
  }, [scene, wait]);
  const isResizing = drag.isDragging || (pointer && drag.isOnEdge(pointer.x));
  const found = finding?.range ?? (wait ? ([wait.begin, wait.end] as const) : undefined);
  return (
    <div
      class="plot"
      role="img"
      aria-label={`Activity from ${scale.spell(scale.range[0])}s to ${scale.spell(scale.range[1])}s`}
      style={{ cursor: isResizing ? "ew-resize" : undefined }}
      onWheel={(event) => steerByWheel(event, steering, scale)}
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        drag.begin(event.offsetX, event.shiftKey);
      }}
      onPointerMove={({ offsetX, offsetY, x, y }) => {
        setPointer({ x: offsetX, y: offsetY, onPage: { x, y } });
        drag.move(offsetX);
      }}
      onPointerUp={(event) => drag.end(event.offsetX)}
      onPointerCancel={drag.cancel}
      onPointerLeave={() => setPointer(undefined)}
      onDblClick={() => found && found[1] > found[0] && steering.select([found])}
    >
      <canvas ref={picture} />
      <Selection ranges={drag.ranges} scale={scale} />
      {Boolean(wait?.waker) && <canvas ref={overlay} />}
      {pointer && <div class="hairline" style={{ left: pointer.x }} />}
      {pointer && finding && (
        <Tip
          at={pointer.onPage}
          time={scale.spell(scale.time(pointer.x))}
          finding={finding}
          moment={moment}
        />
      )}
    </div>
  );
}

interface Props {
  tracks: Tracks;
  scope: Parameters;
  steering: Steering;
  /** Of the tracks' amounts. */
  unit: Unit;
  isCompact: boolean;
  showsCriticalPath: boolean;
}

export function Chart({
  tracks,
  scope,
  steering,
  unit,
  isCompact,
  showsCriticalPath,
}: Props): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const size = useSize(scroller);
  const [scroll, setScroll] = useState(0);
  const color = usePalette();
  const rows = useMemo(
    () => arrange(tracks, size.height, isCompact),
    [tracks, size.height, isCompact],
  );
  const viewport = useMemo(
    () => new Viewport(rows, scroll, size.height),
    [rows, scroll, size.height],
  );
  const width = Math.max(size.width - LABEL_WIDTH, 0);
  const scale = useMemo(() => new Scale(steering.shown, width), [...steering.shown, width]);
  const { store, answer } = useStore(
    scope,
    scale,
    viewport.near.flatMap(({ track }) => track?.id ?? []),
  );
  const scene = useMemo(
    () => ({ scale, viewport, store, pauses: tracks.pauses, color }),
    [scale, viewport, store, store.latest, color],
  );
  return (
    <div
      class="chart"
      ref={scroller}
      role="group"
      aria-label="Tracks"
      aria-keyshortcuts="W A S D Z X Escape"
      aria-busy={answer.isStale}
      tabIndex={0}
      onScroll={(event) => setScroll(event.currentTarget.scrollTop)}
    >
      {answer.refusal ? (
        <Notice text={answer.refusal.message} hint={answer.refusal.hint} />
      ) : (
        <div style={{ height: Math.max(bottomOf(rows), size.height) }}>
          <div
            class="sight"
            style={{ height: size.height, gridTemplateColumns: `${LABEL_WIDTH}px 1fr` }}
          >
            <Labels viewport={viewport} unit={unit} />
            <Plot
              scene={scene}
              scope={scope}
              steering={steering}
              showsCriticalPath={showsCriticalPath}
            />
          </div>
        </div>
      )}
    </div>
  );
}
