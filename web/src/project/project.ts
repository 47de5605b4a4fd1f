/* The folder's results. All who use them share one list, which follows the folder. */
import { useEffect, useRef, useState } from "preact/hooks";
import { ask, type Refusal } from "../data/backend";

const FOLLOW_MS = 1500;

export interface Outline {
  name: string;
  /** Changes whenever the result does. */
  version: string;
  analysis?: string;
  program?: string;
  arguments?: string;
  /** In seconds since 1970. */
  date: number;
  elapsed?: number;
  state: "whole" | "recording" | "cut" | "failed" | "unreadable";
  /** Why it is not whole. */
  detail: string;
  /** Another user owns it. */
  isForeign: boolean;
}

export interface Project {
  folder: string;
  /** Newest first. */
  results: Outline[];
  /** Which may be more than are listed. */
  count: number;
}

interface ProjectState {
  /** Undefined until it is known, and where there is no server. */
  project?: Project;
  refusal?: Refusal;
}

let state: ProjectState = {};
let timer: ReturnType<typeof setTimeout> | undefined;
const listeners = new Set<(state: ProjectState) => void>();

/** Looks at the folder now, and from then on for as long as the page is visible. */
export async function refreshProject(): Promise<void> {
  const next = await ask<Project>("project", {}).then(
    (project) => ({ project }),
    (refusal: Refusal) => ({ project: state.project, refusal }),
  );
  if (JSON.stringify(next) !== JSON.stringify(state)) {
    state = next;
    listeners.forEach((listener) => listener(state));
  }
  clearTimeout(timer);
  if (state.project) timer = setTimeout(() => requestAnimationFrame(refreshProject), FOLLOW_MS);
}

export function useProjectState(): ProjectState {
  const [, setState] = useState(state);
  useEffect(() => {
    if (listeners.size === 0) void refreshProject();
    listeners.add(setState);
    setState(state);
    return () => listeners.delete(setState);
  }, []);
  return state;
}

export function useProject(): Project | undefined {
  return useProjectState().project;
}

/** Counts how often a result has changed on the disk. Its growth while recording does not count. */
export function useRevision(name: string | undefined): number {
  const project = useProject();
  const result = project?.results.find((one) => one.name === name);
  const version =
    project && (result?.state === "recording" ? "recording" : (result?.version ?? ""));
  const seen = useRef({ name, version, count: 0 });
  const last = seen.current;
  const hasChanged = last.name === name && last.version !== undefined && last.version !== version;
  seen.current = { name, version, count: last.count + Number(hasChanged) };
  return seen.current.count;
}
