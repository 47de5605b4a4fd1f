/* Configure Analysis: sets up a collection, starts it, and opens its result. */
import "./configure.css";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { backend, useAnswer, type Refusal } from "../data/backend";
import { adjust, spell, usePlace } from "../data/place";
import { Answered } from "../parts/notice";
import { refreshProject, useProject } from "../project/project";
import type { Catalog, Settings } from "./catalog";
import { Console, Trouble } from "./console";
import { FormContext, type Form } from "./fields";
import { makePlan, whatOf } from "./plan";
import { COMMAND_PARAMETER, settingsOfCommand } from "./prefill";
import { useRunner, type Run } from "./run";
import { How, What, Where } from "./sections";

const REMEMBER_AFTER_MS = 400;

/** The settings, which the project's folder remembers once they are changed. */
function useForm(first: Settings): Form & { refusal?: Refusal } {
  const [settings, setSettings] = useState(first);
  const [refusal, setRefusal] = useState<Refusal>();
  const timer = useRef<ReturnType<typeof setTimeout>>();
  const change = (changes: Settings) =>
    setSettings((old) => {
      const next = { ...old, ...changes };
      const remember = () =>
        backend.order("remember", next).then(() => setRefusal(undefined), setRefusal);
      clearTimeout(timer.current);
      timer.current = setTimeout(remember, REMEMBER_AFTER_MS);
      return next;
    });
  return { settings, change, refusal };
}

/** After a failure the user stays, since the output says what went wrong. */
function openResult(run: Run): void {
  void refreshProject().then(() => {
    if (run.state === "done" && !run.exitStatus)
      location.hash = spell({ r: run.result, view: "summary" });
  });
}

function Page({ catalog }: { catalog: Catalog }): JSX.Element {
  const form = useForm(catalog.settings);
  const { settings } = form;
  const runner = useRunner(openResult);
  const folder = useProject()?.folder ?? "";
  const what = usePlace().get("configure-what");
  useEffect(() => {
    if (!what) return;
    form.change({ what });
    adjust({ "configure-what": undefined });
  }, [what]);
  const command = usePlace().get(COMMAND_PARAMETER);
  useEffect(() => {
    if (!command) return;
    form.change(settingsOfCommand(catalog, settings, command));
    adjust({ [COMMAND_PARAMETER]: undefined });
  }, [command]);
  const prepare = async () => whatOf(settings) !== "sample" || runner.order("unpack-sample", {});
  return (
    <FormContext.Provider value={form}>
      <main class="configure">
        <h2>Configure Analysis</h2>
        <div>
          <Where catalog={catalog} settings={settings} />
          <What catalog={catalog} settings={settings} />
          {form.refusal && (
            <Trouble text="these settings are not remembered" hint={form.refusal.message} />
          )}
        </div>
        <How catalog={catalog} settings={settings} />
      </main>
      <Console plan={makePlan(catalog, settings)} {...{ folder, runner, prepare }} />
    </FormContext.Provider>
  );
}

export function Configure(): JSX.Element {
  const catalog = useAnswer<Catalog>("catalog", {});
  return <Answered answer={catalog}>{(value) => <Page catalog={value} />}</Answered>;
}
