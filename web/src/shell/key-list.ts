import { views } from "./views";

/** For each part of the GUI: keys, with spaces between them, and what they do. */
export const KEY_LIST: Record<string, [string, string][]> = {
  Everywhere: [
    [`1…${views.length}`, "Go to a tab"],
    ["Alt+←", "Go back"],
    ["?", "Show this list"],
  ],
  Grids: [
    ["↑ ↓", "Select a row; with Shift, several"],
    ["→ ← Space", "Open or close it"],
    ["*", "Open its hottest path"],
    ["Enter", "Show its source"],
    ["Shift+F10", "Show its menu"],
    ["Ctrl+C", "Copy the selected rows"],
  ],
  "Flame Graph": [
    ["← → ↑ ↓", "Select a frame"],
    ["Enter", "Zoom to it; in the search, select the next match"],
    ["Shift+Enter", "Show its source"],
    ["Backspace", "Zoom out by one frame"],
    ["Esc", "Zoom out all the way"],
  ],
  "Timeline, with the pointer on it": [
    ["W S", "Zoom in and out, as Ctrl and the wheel do"],
    ["A D", "Go earlier and later, as Shift and the wheel do"],
    ["Z", "Zoom to the selection"],
    ["X", "Select what is shown"],
    ["Esc", "Clear the selection"],
  ],
  Source: [
    ["↑ ↓", "Select a line or an instruction"],
    ["H", "Go to the hottest"],
    ["N P", "Go to the next, and the previous, by heat"],
    ["Enter", "Follow a jump or a call"],
  ],
};
