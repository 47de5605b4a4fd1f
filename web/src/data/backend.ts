/* The one way to data: a named question with parameters, and its answer as JSON. */
import { useEffect, useState } from "preact/hooks";
import { spell, type Parameters } from "./place";

/** Why there is no answer, and what to do about it. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

/** What an exported file has answers about. */
export interface Contents {
  scope: Parameters;
  /** Those that can be starred in every view. */
  metrics: string[];
  /** The lists of Bottom-up's levels. */
  groupings: string[];
  hasSource: boolean;
}

export interface Backend {
  /** Undefined for a server, which has it all. */
  contents?: Contents;
  /** `query` is spelled as in a URL. */
  ask(question: string, query: string, signal?: AbortSignal): Promise<unknown>;
  /** For what changes something. */
  order(command: string, body: unknown): Promise<unknown>;
}

/* The page's own path holds the token, so every relative address has it. */
async function request(path: string, options: RequestInit): Promise<unknown> {
  const response = await fetch(path, options).catch(() => {
    throw new Refusal(
      "the server does not answer",
      "run `attune gui` again, and open its new address",
    );
  });
  const answer: unknown = await response.json();
  if (response.ok) return answer;
  const { error, hint } = answer as { error: string; hint?: string };
  throw new Refusal(error, hint);
}

export let backend: Backend = {
  ask: (question, query, signal) => request(`api/${question}?${query}`, { signal }),
  order: (command, body) =>
    request(`api/${command}`, { method: "POST", body: JSON.stringify(body) }),
};

/** Before anything is drawn. */
export function replaceBackend(other: Backend): void {
  backend = other;
}

export function ask<T>(question: string, parameters: Parameters, signal?: AbortSignal): Promise<T> {
  return backend.ask(question, spell(parameters), signal) as Promise<T>;
}

export interface Answer<T> {
  /** While `isStale`, the answer to the question before, so that nothing flickers. */
  value?: T;
  refusal?: Refusal;
  isStale: boolean;
}

/** Asks again whenever the parameters change. Without any, it asks nothing. */
export function useAnswer<T>(question: string, parameters: Parameters | undefined): Answer<T> {
  const key = parameters && `${question}?${spell(parameters)}`;
  const [last, setLast] = useState<{ key?: string; value?: T; refusal?: Refusal }>({});
  useEffect(() => {
    if (!parameters) return;
    const control = new AbortController();
    ask<T>(question, parameters, control.signal).then(
      (value) => control.signal.aborted || setLast({ key, value }),
      (refusal: Refusal) => control.signal.aborted || setLast({ key, refusal }),
    );
    return () => control.abort();
  }, [key]);
  if (!key) return { isStale: false };
  const isStale = last.key !== key;
  return { value: last.value, refusal: isStale ? undefined : last.refusal, isStale };
}
