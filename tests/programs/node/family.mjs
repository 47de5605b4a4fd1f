// A module whose work is done in a worker thread, in a child process, and through an addon.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { isMainThread, Worker } from "node:worker_threads";

function spin() {
  let state = 1;
  for (let i = 0; i < 1e8; i++) state = Math.imul(state, 69069) ^ i;
  return state;
}

class Member {
  inWorker() {
    return spin();
  }
}

const inChild = () => spin();
const calledBack = () => spin();

const path = fileURLToPath(import.meta.url);
if (!isMainThread) {
  new Member().inWorker();
} else if (process.argv[2] === "child") {
  inChild();
} else {
  createRequire(path)(process.argv[2]).callBack(calledBack);
  execFileSync(process.execPath, [path, "child"]);
  new Worker(path);
  console.log(JSON.stringify([process.env.NODE_OPTIONS, process.execArgv]));
}
