/* Which rows a grid's box has room for. It asks for those and some more. */
import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSize } from "../parts/canvas";
import type { GridState } from "./state";

/** As in grid.css. */
export const ROW_HEIGHT = 24;
const HEADER_HEIGHT = 44;
const CHUNK = 50;

export interface Viewport {
  width: number;
  first: number;
  count: number;
  follow: () => void;
}

export function useViewport(box: RefObject<HTMLElement>, grid: GridState): Viewport {
  const { width, height } = useSize(box);
  const [top, setTop] = useState(0);
  const room = height - HEADER_HEIGHT;
  const first = Math.floor(top / ROW_HEIGHT);
  const count = Math.max(Math.ceil(room / ROW_HEIGHT), 0) + 1;
  const chunk = Math.max(Math.floor(first / CHUNK - 0.5), 0);
  useEffect(() => grid.show(chunk * CHUNK, (Math.ceil(count / CHUNK) + 2) * CHUNK), [chunk, count]);

  const follow = () => setTop(box.current?.scrollTop ?? 0);
  const scrollTo = (wanted: number) => (box.current?.scrollTo({ top: wanted }), follow());
  /* Other rows start at their top, wherever the selected one is, unless a search led to that. */
  const shown = useRef({ epoch: grid.epoch, cursor: -1 });
  useLayoutEffect(() => {
    if (room <= 0) return;
    const y = grid.cursor * ROW_HEIGHT;
    const now = box.current?.scrollTop ?? 0;
    if (shown.current.epoch !== grid.epoch) {
      if (grid.answer.isStale) return;
      scrollTo(grid.search && y + ROW_HEIGHT > room ? y - room / 2 : 0);
    } else if (shown.current.cursor === -1 && y + ROW_HEIGHT > room) scrollTo(y - room / 2);
    else if (shown.current.cursor !== grid.cursor)
      scrollTo(Math.min(Math.max(now, y + ROW_HEIGHT - room), y));
    shown.current = { epoch: grid.epoch, cursor: grid.cursor };
  });
  return { width, first, count, follow };
}
