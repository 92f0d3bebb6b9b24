// The thread that searches. It is sent a problem's sites in parts, and then the rest.
import { parentPort } from 'node:worker_threads';
import type { Problem, Site } from './problem.js';
import { solve } from './solve.js';

const sites: Site[] = [];

parentPort?.on('message', (message: Site[] | Omit<Problem, 'sites'>) => {
  if (Array.isArray(message)) sites.push(...message);
  else parentPort?.postMessage(solve({ ...message, sites: sites.splice(0) }));
});
