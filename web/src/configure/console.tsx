/* The foot of the form: the command line, the buttons, and how the collection is doing. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { format } from "../data/format";
import { spell } from "../data/place";
import { CopyButton } from "../parts/copy";
import { Sentence } from "../parts/notice";
import { commandLine, type Plan } from "./plan";
import { isCollecting, type Run, type Runner } from "./run";

/** A terminal's colours and cursor movements. */
const ESCAPES = new RegExp(`${String.fromCharCode(27)}\\[[0-9;?]*[A-Za-z]`, "g");

export function Trouble({ text, hint }: { text: string; hint?: string }): JSX.Element {
  return (
    <p class="trouble" role="alert">
      <strong>
        <Sentence text={text} />
      </strong>{" "}
      {hint && <Sentence text={hint} />}
    </p>
  );
}

function CommandLine(props: { text: string; folder: string; onCopy: () => void }): JSX.Element {
  return (
    <div class="command-line" title={`The same, in a terminal in ${props.folder}`}>
      <code role="note" aria-label="Command line">
        {props.text}
      </code>
      <CopyButton label="Copy" text={props.text} onCopy={props.onCopy} />
    </div>
  );
}

/** It follows the end, unless the user has scrolled away from there. */
function Output({ run }: { run: Run }): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [run.output]);
  const note = ({ currentTarget: it }: JSX.TargetedEvent<HTMLElement>) =>
    (isAtEnd.current = it.scrollTop + it.clientHeight >= it.scrollHeight - 4);
  return (
    <pre class="run-output" role="log" aria-label="Output" tabIndex={0} ref={box} onScroll={note}>
      {run.droppedBytes > 0 && (
        <span class="muted">
          [{format(run.droppedBytes, "bytes")} before this are not kept]{"\n"}
        </span>
      )}
      {run.output.replace(ESCAPES, "")}
    </pre>
  );
}

function Progress({ run }: { run: Run }): JSX.Element {
  const amount = `${run.elapsed.toFixed(1)}s, ${format(run.samples, "number")} samples`;
  const ending = run.isProgramRunning
    ? " The program runs on."
    : run.exitStatus && !run.error
      ? ` The program ended with status ${run.exitStatus}.`
      : "";
  const text = {
    none: "",
    starting: "Starting…",
    recording: `Recording ${run.result}: ${amount}`,
    paused: `Paused: ${amount}`,
    finishing: "Finishing the result…",
    failed: "Nothing was recorded.",
    done: (
      <>
        Recorded <a href={`#${spell({ r: run.result, view: "summary" })}`}>{run.result}</a>.{ending}
      </>
    ),
  }[run.state];
  return (
    <span class={`progress clipped ${run.state}`} role="status">
      {text}
    </span>
  );
}

function Steering({ runner: { run, order } }: { runner: Runner }): JSX.Element {
  const steer = (verb: string) => () => void order("steer", { verb });
  const isPaused = run?.state === "paused";
  const canSteer = isPaused || run?.state === "recording";
  return (
    <>
      <button disabled={!canSteer} onClick={steer(isPaused ? "resume" : "pause")}>
        {isPaused ? "Resume" : "Pause"}
      </button>
      <button
        disabled={!canSteer}
        title="End the recording. The program runs on."
        onClick={steer("stop")}
      >
        Stop
      </button>
    </>
  );
}

export function Console(props: {
  plan: Plan;
  folder: string;
  runner: Runner;
  /** Puts in place what the command needs. False if that failed. */
  prepare: () => Promise<boolean>;
}): JSX.Element {
  const { plan, runner, prepare } = props;
  const { run, refusal, order } = runner;
  const [isAsking, setIsAsking] = useState(false);
  const start = (more: string[]) => async () => {
    setIsAsking(true);
    if (await prepare())
      await order("start", { ...plan.order, options: [...plan.order.options, ...more] });
    setIsAsking(false);
  };
  const cannotStart = plan.lack !== undefined || isAsking;
  const isBusy = isCollecting(run);
  return (
    <footer class="run-console">
      <CommandLine text={commandLine(plan.order)} folder={props.folder} onCopy={prepare} />
      <div class="run-buttons">
        {isBusy ? (
          <Steering runner={runner} />
        ) : (
          <>
            <button class="primary" disabled={cannotStart} onClick={start([])}>
              Start
            </button>
            <button disabled={cannotStart} onClick={start(["-start-paused"])}>
              Start paused
            </button>
          </>
        )}
        {plan.lack && !isBusy && (
          <span class="muted">
            <Sentence text={plan.lack} />
          </span>
        )}
        {run && run.state !== "none" && <Progress run={run} />}
        <span class="spacer" />
        {(run?.isProgramRunning || run?.state === "starting") && (
          <button
            title="Interrupt it, as Ctrl-C would. What was recorded is kept."
            onClick={() => void order("steer", { verb: "interrupt" })}
          >
            End the program
          </button>
        )}
      </div>
      {refusal && <Trouble text={refusal.message} hint={refusal.hint} />}
      {!refusal && run?.error && <Trouble text={run.error} hint={run.hint} />}
      {run && run.state !== "none" && <Output run={run} />}
    </footer>
  );
}
