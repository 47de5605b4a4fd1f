/* What floats over the page by the pointer: tooltips and menus. */
import "./floating.css";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "./icon";

export interface Point {
  x: number;
  y: number;
}

/** Beside a point of the window, on the side where it fits. */
function useBeside(at: Point, gap: number) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!box.current) return;
    const place = (start: number, size: number, room: number) =>
      `${Math.max(start + gap + size < room ? start + gap : start - gap - size, 4)}px`;
    box.current.style.left = place(at.x, box.current.offsetWidth, innerWidth);
    box.current.style.top = place(at.y, box.current.offsetHeight, innerHeight);
  });
  return box;
}

export function Tooltip(props: { at: Point; children: ComponentChildren }): JSX.Element {
  return (
    <div class="floating tooltip" role="tooltip" ref={useBeside(props.at, 14)}>
      {props.children}
    </div>
  );
}

export interface MenuItem {
  label: string;
  /** Without one the item is disabled. */
  act?: () => void;
  /** For an item that is on or off. */
  isChecked?: boolean;
}

export function Menu(props: { at: Point; items: MenuItem[]; close: () => void }): JSX.Element {
  const box = useBeside(props.at, 2);
  const buttons = () => [...(box.current?.querySelectorAll<HTMLElement>("button:enabled") ?? [])];
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const leave = (event: Event) => box.current?.contains(event.target as Node) || props.close();
    buttons()[0]?.focus();
    addEventListener("pointerdown", leave);
    return () => {
      removeEventListener("pointerdown", leave);
      opener?.focus();
    };
  }, []);
  const onKeyDown = (event: KeyboardEvent) => {
    event.stopPropagation();
    const all = buttons();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) all.at((all.indexOf(event.target as HTMLElement) + step) % all.length)?.focus();
    if (event.key === "Escape" || event.key === "Tab") props.close();
  };
  return (
    <div class="floating menu" role="menu" ref={box} onKeyDown={onKeyDown}>
      {props.items.map(({ label, act, isChecked }) => (
        <button
          class="quiet clipped"
          role={isChecked === undefined ? "menuitem" : "menuitemcheckbox"}
          aria-checked={isChecked}
          disabled={!act}
          onClick={() => (props.close(), act?.())}
        >
          {isChecked !== undefined && <Icon name="check" />}
          {label}
        </button>
      ))}
    </div>
  );
}
