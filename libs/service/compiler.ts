import { setFlagsFromString } from 'node:v8';

/**
 * For a service that idles between bursts. Node 20 optimizes a function after a few hundred calls, which in a
 * burst takes as much CPU as the work, and ends when the work does. Later versions have a cheaper tier for that.
 */
export function optimizeOnlyHotCode(): void {
  if (process.versions.node.startsWith('20.')) setFlagsFromString('--interrupt-budget=1000000');
}
