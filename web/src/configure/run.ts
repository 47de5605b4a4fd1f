/* The collection that the server started last. */
import { useEffect, useRef, useState } from "preact/hooks";
import { ask, backend, type Refusal } from "../data/backend";

const BUSY_POLL_MS = 250;
const IDLE_POLL_MS = 2000;

export interface Run {
  state: "none" | "starting" | "recording" | "paused" | "finishing" | "done" | "failed";
  result: string;
  /** It may outlive the recording. */
  isProgramRunning: boolean;
  elapsed: number;
  samples: number;
  /** The end of what the program and Attune wrote, after `droppedBytes` others. */
  output: string;
  droppedBytes: number;
  exitStatus?: number;
  error?: string;
  hint?: string;
}

export function isCollecting(run?: Run): boolean {
  return run !== undefined && !["none", "done", "failed"].includes(run.state);
}

export interface Runner {
  run?: Run;
  refusal?: Refusal;
  /** False if it was refused. */
  order: (command: string, body: unknown) => Promise<boolean>;
}

/** `onEnd` is called when a collection ends while it is being watched. */
export function useRunner(onEnd: (run: Run) => void): Runner {
  const [run, setRun] = useState<Run>();
  const [refusal, setRefusal] = useState<Refusal>();
  const [silence, setSilence] = useState<Refusal>();
  const isWatched = useRef(false);
  const polling = useRef<AbortController>();
  const accept = (next: Run) => {
    polling.current?.abort(); /* its answer could be older than this one */
    if (isWatched.current && !isCollecting(next)) onEnd(next);
    isWatched.current = isCollecting(next);
    setSilence(undefined);
    setRun(next);
  };
  useEffect(() => {
    const control = (polling.current = new AbortController());
    const poll = () =>
      ask<Run>("run", {}, control.signal).then(
        (next) => control.signal.aborted || accept(next),
        (reason: Refusal) => control.signal.aborted || setSilence(reason),
      );
    const isBusy = !silence && (isCollecting(run) || run?.isProgramRunning);
    const timer = setTimeout(poll, isBusy ? BUSY_POLL_MS : run || silence ? IDLE_POLL_MS : 0);
    return () => (clearTimeout(timer), control.abort());
  }, [run, silence]);
  const order = (command: string, body: unknown) =>
    backend.order(command, body).then(
      (next) => {
        isWatched.current ||= command === "start";
        setRefusal(undefined);
        accept(next as Run);
        return true;
      },
      (reason: Refusal) => (setRefusal(reason), false),
    );
  return { run, refusal: refusal ?? silence, order };
}
