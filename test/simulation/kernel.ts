// The real guest kernel, as built, in a `node:vm` context of this process. Like an isolate, that has a microtask
// queue of its own, so a turn is synchronous; unlike one, its wall clock can be ours.
import { readFileSync } from "node:fs";
import { constants, createContext, runInContext, Script } from "node:vm";
import { MORE } from "../../src/guest/kernel/link.ts";
import { packagePath } from "../../src/paths.ts";

const readBuilt = (file) => readFileSync(packagePath("dist", "guest", `${file}.js`), "utf8");
const context = createContext(constants.DONT_CONTEXTIFY, { microtaskMode: "afterEvaluate" });
const nothing = new Script("");
let current: { random; objects } | undefined;
let wallClockMs = 1;
let lastGuest = 0;

// Now and then a turn seems to have run long, and yields.
runInContext("Date", context).now = () => (wallClockMs += current?.random.chance(0.05) ? 50 : 0);
const prelude = runInContext(readBuilt("prelude"), context);
const host = {
  bundleCode: (address) => JSON.parse(current.objects(address)).code,
  patchesBuiltins: () => false,
  lazyCode: (file) => readBuilt(`lazy/${file}`),
  randomHex: (byteCount) => current.random.hex(2 * byteCount),
};
const kernel = prelude.exports.start(host, prelude.declared);

function turn(name, ...args) {
  const result = kernel[name](...args);
  nothing.runInContext(context);
  return result;
}

/** A `Sandbox` whose reports come back through `later`. `lose` drops the guests that it is told to. */
export function kernelSandbox(random, later) {
  const guests = new Set();
  function drop(guest) {
    if (guests.delete(guest)) kernel.drop(guest);
  }
  function open(spec, objects) {
    const guest = ++lastGuest;
    let opening = JSON.stringify({ spec, ownRealms: false });
    let final: object | undefined;
    guests.add(guest);
    function compute(activation) {
      if (final) return { entries: [], ...final };
      if (!guests.has(guest)) return "lost";
      current = { random, objects };
      turn("begin", guest, activation, opening);
      opening = undefined;
      let result: string | undefined;
      while (result === undefined) result = turn("next", guest);
      const report = JSON.parse(result.slice(1));
      if (result[0] !== MORE) final = { end: report.end, divergence: report.divergence };
      return report;
    }
    return {
      activate(activation) {
        const text = JSON.stringify(activation);
        return new Promise((resolve) => later(() => resolve(compute(text))));
      },
      close: () => drop(guest),
    };
  }
  const lose = (isLost = () => true) => [...guests].filter(isLost).forEach(drop);
  return { open, lose, executors: () => [], close: async () => lose() };
}
