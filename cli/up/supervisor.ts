import { setTimeout as sleep } from 'node:timers/promises';
import { Child, type ChildSpec, describeExit } from '../local/child.js';

/** A long log takes a while to replay. */
const START_LIMIT_MS = 5 * 60_000;
const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 5000;
/** A child that lived this long is not in a crash loop. */
const STABLE_MS = 10_000;

interface Observer {
  started(name: string, pid: number): void;
  ended(name: string, pid: number): void;
  printed(name: string, line: string): void;
  say(line: string): void;
}

const restartDelay = (recentDeaths: number): number =>
  Math.min(FIRST_DELAY_MS * 2 ** recentDeaths, LONGEST_DELAY_MS);

/** Starts children stage by stage, restarts any that dies or is stuck, and stops them in the opposite order. */
export class Supervisor {
  readonly #stages: ChildSpec[][];
  readonly #observer: Observer;
  readonly #children = new Map<string, Child>();
  /** Those that were stopped for a restart, and why. */
  readonly #stuck = new WeakMap<Child, string>();
  readonly #stopping = new AbortController();

  constructor(stages: ChildSpec[][], observer: Observer) {
    this.#stages = stages;
    this.#observer = observer;
  }

  get pids(): Record<string, number> {
    return Object.fromEntries([...this.#children].flatMap(([name, { pid }]) => (pid ? [[name, pid]] : [])));
  }

  /** Rejects if a child dies before it is first ready, since trying again would not help. */
  async start(afterFirstStage?: () => Promise<void>): Promise<void> {
    for (const [index, stage] of this.#stages.entries()) {
      if (index === 1) await afterFirstStage?.();
      this.#stopping.signal.throwIfAborted();
      await Promise.all(
        stage.map(async (spec) => {
          const child = this.#spawn(spec);
          await child.ready(START_LIMIT_MS);
          void this.#keepAlive(spec, child);
        }),
      );
    }
  }

  /** Leaves the first `kept` stages running, for a later call to stop. */
  async stop(kept = 0): Promise<void> {
    this.#stopping.abort();
    for (const stage of this.#stages.slice(kept).toReversed()) {
      await Promise.all(stage.map(({ name }) => this.#children.get(name)?.stop()));
    }
  }

  #spawn(spec: ChildSpec): Child {
    let { stuck } = spec;
    const child: Child = new Child(spec, (line) => {
      this.#observer.printed(spec.name, line);
      if (!stuck?.shownBy.test(line)) return;
      this.#stopOnceMendable(child, stuck).catch(() => 'stopping');
      stuck = undefined;
    });
    this.#children.set(spec.name, child);
    const { pid } = child;
    if (pid) {
      this.#observer.started(spec.name, pid);
      void child.exited.then(() => this.#observer.ended(spec.name, pid));
    }
    return child;
  }

  async #stopOnceMendable(child: Child, { mendable, reason }: NonNullable<ChildSpec['stuck']>) {
    await mendable(this.#stopping.signal);
    this.#stuck.set(child, reason);
    await child.stop();
  }

  async #keepAlive(spec: ChildSpec, first: Child): Promise<void> {
    const { signal } = this.#stopping;
    let recentDeaths = 0;
    for (let child = first; ; child = this.#spawn(spec)) {
      const since = performance.now();
      const exit = await child.exited;
      if (signal.aborted) return;
      if (performance.now() - since > STABLE_MS) recentDeaths = 0;
      const delay = restartDelay(recentDeaths++);
      const stuck = this.#stuck.get(child);
      const why = exit.code && !stuck ? `\n${child.lastWords}` : '';
      this.#observer.say(
        `${spec.name} ${stuck ?? describeExit(exit)}; restarting it in ${delay / 1000} s${why}`,
      );
      await sleep(delay, undefined, { signal }).catch(() => 'stopping');
      if (signal.aborted) return;
    }
  }
}
