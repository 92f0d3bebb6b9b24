import { createHash } from 'node:crypto';
import type { Pod } from '../kube/scheduling.js';
import { oncePerObject } from './memo.js';
import { needsOf } from './needs.js';

/** Equal for the pods of a namespace that ask the same of a Node, whatever their names, owners and claims. */
export const likenessOf: (pod: Pod) => string = oncePerObject((pod: Pod) =>
  createHash('sha256').update(needsOf(pod).key).digest('hex').slice(0, 16),
);
