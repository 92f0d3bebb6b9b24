// A preload that upsets this process's clocks as the JSON file in TEST_CLOCK_FILE says. See clocks.ts.
import { readFileSync } from 'node:fs';

const read = () => JSON.parse(readFileSync(process.env.TEST_CLOCK_FILE, 'utf8'));
let upset = read();
setInterval(() => {
  upset = read();
}, 20).unref();

const TrueDate = Date;
const now = () => TrueDate.now() + upset.aheadMs;
globalThis.Date = new Proxy(TrueDate, {
  construct: (_, args, target) => Reflect.construct(TrueDate, args.length > 0 ? args : [now()], target),
  get: (_, name) => (name === 'now' ? now : TrueDate[name]),
});

const elapsed = performance.now.bind(performance);
performance.now = () => {
  const { from, ms } = upset.suspended;
  return elapsed() - Math.max(0, Math.min(TrueDate.now() - from, ms));
};
