// CPU time split between JavaScript, zlib and an anonymous callback. It prints what each took.
"use strict";
const zlib = require("node:zlib");
const { scramble } = require("./scramble.js");

let sink = 0;

function compiled() {
  let state = 1;
  for (let i = 0; i < 3e6; i++) {
    state = scramble(state); // calls scramble
  }
  sink ^= state;
}

function viaZlib(data) {
  sink ^= zlib.deflateSync(data, { level: 9 }).length; // calls zlib
}

function viaBuiltin(data) {
  const numbers = Array.from(data.subarray(0, 20000));
  sink ^= numbers.sort((a, b) => (a % 97) - (b % 97))[0]; // calls sort
}

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

const data = require("node:crypto").randomBytes(300000);
const spent = new Map([compiled, viaZlib, viaBuiltin].map((work) => [work, 0]));
for (const end = cpuSeconds() + Number(process.argv[2]); cpuSeconds() < end; ) {
  for (const [work, seconds] of spent) {
    const start = cpuSeconds();
    work(data);
    spent.set(work, seconds + cpuSeconds() - start);
  }
}
for (const [work, seconds] of spent) console.log("truth", work.name, seconds);
process.exitCode = sink === 0.5 ? 1 : 0;
