import { inStep } from '../../../libs/cloud-call/call-context.js';
import { asFailure, CloudFailure } from '../../../libs/cloud-call/failure.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { ResourceSighting, ResourceState } from '../../../libs/gen/drover/v1/network_actuator.js';
import { required } from '../../../libs/util/errors.js';
import type { Clients } from '../sdk/clients.js';
import { UNREADABLE_REPLY } from '../sdk/explain.js';
import type { Kind, RequestOf } from './request.js';

/** One resource of one Network, and the means to reach it. */
export interface Subject extends Clients {
  uid: string;
  key: string;
  name: string;
  /** The id of the dependency with this key. */
  idOf(key: string): string;
}

export type Job<K extends Kind> = Subject & { request: RequestOf<K> };

/** "finished" if the answer means that it is gone, "begun" if reads will tell. */
export type Removal = 'finished' | 'begun' | 'notFound';

/** Each method may read first, and makes at most one write. */
export interface Handler<K extends Kind> {
  create(job: Job<K>, token: string): Promise<ResourceSighting>;
  read(job: Job<K>, knownIds: string[]): Promise<ResourceSighting[]>;
  remove(job: Job<K>, id: string): Promise<Removal>;
}

export function sighting(id: string | undefined, fields: Partial<ResourceSighting> = {}): ResourceSighting {
  return ResourceSighting.fromPartial({ id, state: ResourceState.READY, ...fields });
}

export const readyIf = (ready: boolean) => (ready ? ResourceState.READY : ResourceState.PENDING);

export const finished = (): Removal => 'finished';

/** For a part that needs no call of its own, since deleting its parent takes it along. */
export const goesWithParent = async (): Promise<Removal> => 'finished';

/** Sends a create. A success that does not name what it made is that call's failure. */
export async function made<Output>(
  send: () => Promise<Output>,
  sight: (output: Output) => ResourceSighting | undefined,
): Promise<ResourceSighting> {
  const judge = (output: unknown) => {
    if (sight(output as Output)?.id) return undefined;
    const message = 'the reply is a success, but names no resource';
    const error = { errorClass: ErrorClass.TRANSIENT, code: UNREADABLE_REPLY, message };
    return new CloudFailure(error, { mayHaveActed: true });
  };
  return required(sight(await inStep({ judge }, send)), 'the created resource');
}

export const isNotFound = (code: string): boolean => /NotFound(?:Exception)?$|^NoSuch/.test(code);

/** For `.catch` on a read. */
export function noneIfNotFound(thrown: unknown): undefined {
  if (isNotFound(asFailure(thrown).error.code)) return undefined;
  throw thrown;
}
