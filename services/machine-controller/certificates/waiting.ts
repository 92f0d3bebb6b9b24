// The requests that nobody has approved, read on demand, since the approver may be off.
import type { KubeApi } from '../../../libs/kube/api.js';
import { listAll } from '../../../libs/kube/informer.js';
import { isPending, type Pkcs10, REQUESTS, type SigningRequest } from './request.js';

/** Each takes a check of its signature, and a kubelet that waits asks anew from time to time. */
const NEWEST = 500;

export interface WaitingRequest {
  request: SigningRequest;
  asked: Pkcs10;
}

/** The newest first. */
export async function readWaitingRequests(api: KubeApi): Promise<WaitingRequest[]> {
  const { items } = await listAll<SigningRequest>(api, REQUESTS);
  const madeAt = ({ metadata }: SigningRequest) => Date.parse(metadata.creationTimestamp);
  const pending = items.filter(isPending).sort((a, b) => madeAt(b) - madeAt(a));
  if (pending.length === 0) return [];
  const { readPkcs10 } = await import('./pkcs10.js');
  const waiting: WaitingRequest[] = [];
  for (const request of pending.slice(0, NEWEST)) {
    const asked = await readPkcs10(request.spec.request);
    if (!('reason' in asked)) waiting.push({ request, asked });
  }
  return waiting;
}
