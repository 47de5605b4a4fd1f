import { views } from "./views";

/** For each part of the GUI: keys, with spaces between them, and what they do. */
export const KEY_LIST: Record<string, [string, string][]> = {
  Everywhere: [
    [`1…${views.length}`, "Go to a tab"],
    ["Alt+←", "Go back"],
    ["?", "Show this list"],
  ],
};
