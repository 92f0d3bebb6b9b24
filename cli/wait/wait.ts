import { setTimeout as sleep } from 'node:timers/promises';
import { KINDS, type KindName } from '../../libs/resources/kinds.js';
import { groupBy } from '../../libs/util/collections.js';
import { type Controller, describeFailure, isOutage, listObjects } from '../client/controller.js';
import type { Ref, ServedObject } from '../client/served.js';
import { PAUSE_PER_READ } from '../client/watch.js';
import { fail, warn } from '../terminal.js';
import { WaitDisplay } from './display.js';
import { deletionProgress, PROVISIONING, type Progress, provisioningProgress } from './progress.js';

type Judge = (target: Ref, objects: ServedObject[]) => Progress;

const SHORTEST_PAUSE_MS = 250;
/** Even the shortest timeout allows one look. */
const LAST_READ_MS = 5000;
const LONGEST_READ_MS = 60_000;

export function waitUntilProvisioned(
  controller: Controller,
  objects: Ref[],
  timeoutMs: number,
): Promise<void> {
  const targets = objects.filter(({ kind }) => PROVISIONING[kind]);
  return waitFor(controller, targets, provisioningProgress, timeoutMs);
}

export function waitUntilGone(controller: Controller, objects: Ref[], timeoutMs: number): Promise<void> {
  return waitFor(controller, objects, deletionProgress, timeoutMs);
}

const labelOf = ({ kind, name }: Ref) => `${KINDS[kind].singular}/${name}`;

const describe = (target: Ref, { summary, obstacles }: Progress) =>
  [`${labelOf(target)}: ${summary}`, ...obstacles].join('; ');

export async function waitFor(
  controller: Controller,
  targets: Ref[],
  judge: Judge,
  timeoutMs: number,
): Promise<void> {
  const deadline = timeoutMs > 0 ? performance.now() + timeoutMs : Number.POSITIVE_INFINITY;
  const waiting = new Map<Ref, Progress>(
    targets.map((target) => [target, { state: 'waiting', summary: 'not yet read', obstacles: [] }]),
  );
  const display = new WaitDisplay();
  let [outage, held] = ['', ''];

  while (waiting.size > 0) {
    const started = performance.now();
    const limit = Math.min(Math.max(deadline - started, LAST_READ_MS), LONGEST_READ_MS);
    const signal = AbortSignal.timeout(Math.ceil(limit));
    try {
      for (const [target, progress] of await look(controller, [...waiting.keys()], judge, signal)) {
        if (progress.state === 'failed') {
          display.clear();
          return fail(describe(target, progress));
        }
        display.change(labelOf(target), waiting.get(target), progress);
        if (progress.state === 'done') waiting.delete(target);
        else waiting.set(target, progress);
      }
      const hold = waiting.size > 0 ? holdOf(await controller.getLogState({}, { signal })) : '';
      if (hold && hold !== held) {
        display.clear();
        warn(hold);
      }
      [outage, held] = ['', hold];
    } catch (error) {
      display.clear();
      if (!isOutage(error) && !signal.aborted) throw error;
      const reason = signal.aborted ? 'the controller does not answer' : describeFailure(error);
      if (!outage) warn(`${reason}; still waiting`);
      outage = reason;
    }

    const now = performance.now();
    if (waiting.size === 0 || now >= deadline) break;
    const remark = outage ? ' (out of date)' : held && ' (held by observe-only mode)';
    display.tick([...waiting].map(([target, { summary }]) => `${labelOf(target)}: ${summary}${remark}`));
    const pause = outage ? 0 : (now - started) * PAUSE_PER_READ;
    await sleep(Math.min(Math.max(SHORTEST_PAUSE_MS, pause), deadline - now));
  }
  display.clear();
  for (const [target, progress] of waiting)
    fail([`timed out waiting for ${describe(target, progress)}`, outage || held].filter(Boolean).join('; '));
}

function holdOf({ observing }: { observing: string }): string {
  return (
    observing &&
    `Drover is observe-only, because ${observing}, so it launches and ends no VM. "drover withheld" shows what it holds back`
  );
}

async function look(controller: Controller, targets: Ref[], judge: Judge, signal: AbortSignal) {
  const results: [Ref, Progress][] = [];
  for (const [namespace, inNamespace] of groupBy(targets, (target) => target.namespace)) {
    const kinds = new Set<KindName>(inNamespace.map(({ kind }) => kind));
    if (kinds.has('MachineSet')) kinds.add('Machine');
    const lists = await Promise.all(
      [...kinds].map((kind) => listObjects(controller, { kind, namespace }, signal)),
    );
    const objects = lists.flat();
    for (const target of inNamespace) results.push([target, judge(target, objects)]);
  }
  return results;
}
