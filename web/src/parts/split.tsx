/* Two panes with a handle between them, which can be dragged or moved with the arrow keys. */
import "./split.css";
import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import { usePreference } from "./preference";

interface Props {
  /** Under which the size is remembered. */
  name: string;
  direction: "row" | "column";
  /** Of the second pane, at first. */
  share: number;
  /** Without a second, the first has all the room. */
  children: [ComponentChildren, ComponentChildren];
}

export function Split({ name, direction, share: usual, children }: Props): JSX.Element {
  const [share, setShare] = usePreference(`split-${name}`, usual);
  const whole = useRef<HTMLDivElement>(null);
  const isRow = direction === "row";
  const resize = (wanted: number) => setShare(Math.min(Math.max(wanted, 0.08), 0.9));
  const drag = (event: JSX.TargetedPointerEvent<HTMLElement>) => {
    const box = whole.current?.getBoundingClientRect();
    if (box && event.currentTarget.hasPointerCapture(event.pointerId))
      resize(isRow ? (box.right - event.x) / box.width : (box.bottom - event.y) / box.height);
  };
  const step = ({ key }: KeyboardEvent) => {
    if (key.startsWith("Arrow")) resize(share + (/Left|Up/.test(key) ? 0.03 : -0.03));
  };
  return (
    <div class={`pane split ${direction}`} ref={whole}>
      <div class="pane">{children[0]}</div>
      {children[1] && (
        <>
          <div
            role="separator"
            aria-label={`Size of the ${name}`}
            aria-orientation={isRow ? "vertical" : "horizontal"}
            aria-valuenow={Math.round(100 * share)}
            tabIndex={0}
            onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
            onPointerMove={drag}
            onKeyDown={step}
          />
          <div class="pane" style={{ flex: `0 0 ${100 * share}%` }}>
            {children[1]}
          </div>
        </>
      )}
    </div>
  );
}
