import type { SimulatorConfig } from '../../config.js';
import { uuidFrom } from '../../core/environment.js';
import type { Table } from '../../core/store.js';
import type { World } from '../../core/world.js';
import type { Resource } from './collection.js';
import type { Failure } from './errors.js';

const DURATIONS = {
  'vm-create': 'pendingMs',
  'vm-update': 'minorOperationMs',
  'vm-start': 'pendingMs',
  'vm-stop': 'shuttingDownMs',
  'vm-delete': 'shuttingDownMs',
  'disk-delete': 'minorOperationMs',
  // A NIC's PUT is over at once, unless it is to fail.
  'nic-fail': 'minorOperationMs',
  'nic-delete': 'minorOperationMs',
  'ip-put': 'minorOperationMs',
  'ip-delete': 'minorOperationMs',
  // Of a virtual network, subnet, security group or NAT gateway.
  'network-put': 'minorOperationMs',
  'network-delete': 'minorOperationMs',
  'group-delete': 'shuttingDownMs',
} as const satisfies Record<string, keyof SimulatorConfig>;
const KEPT_MS = 3_600_000;

export type OperationKind = keyof typeof DURATIONS;

export interface Operation {
  id: string;
  kind: OperationKind;
  target: string;
  location: string;
  startedAt: number;
  dueAt: number;
  status: 'InProgress' | 'Succeeded' | 'Failed' | 'Canceled';
  /** Known from the start, and shown at the end. */
  failure?: Failure;
}

/** What a write did: `operation` is absent if it is already over. */
export interface Written<Row> {
  row: Row;
  created?: boolean;
  operation?: Operation;
}

/** Long-running operations. They need no timer: `AzureCloud.settle` ends those that are due. */
export class Operations {
  readonly #world: World;
  readonly #rows: Table<Operation>;
  readonly #running = new Map<string, Operation>();

  constructor(world: World) {
    this.#world = world;
    this.#rows = world.store.table('azure/operation');
    for (const one of this.#rows.values()) if (one.status === 'InProgress') this.#running.set(one.id, one);
  }

  get(id: string | undefined): Operation | undefined {
    return this.#rows.get(id ?? '');
  }

  /** Cancels the operation that was under way on the resource. */
  start(kind: OperationKind, resource: Resource, failure?: Failure): Operation {
    const { clock, ids, config } = this.#world;
    this.cancel(resource);
    const startedAt = clock.now();
    return this.#put({
      id: uuidFrom(ids),
      kind,
      target: resource.id,
      location: resource.location,
      startedAt,
      dueAt: startedAt + config[DURATIONS[kind]],
      status: 'InProgress',
      failure,
    });
  }

  cancel({ id, operationId = '' }: Resource): void {
    const running = this.#running.get(operationId);
    if (!running) return;
    const code = /\/Microsoft\.Network\//i.test(id)
      ? 'CanceledAndSupersededDueToAnotherOperation'
      : 'OperationPreempted';
    const failure = { code, message: 'Operation execution has been preempted by a more recent operation.' };
    this.#put({ ...running, status: 'Canceled', dueAt: this.#world.clock.now(), failure });
  }

  /** Oldest first. */
  due(now: number): Operation[] {
    const due = [];
    for (const operation of this.#running.values()) if (operation.dueAt <= now) due.push(operation);
    return due.sort((a, b) => a.dueAt - b.dueAt);
  }

  /** False if it was cancelled meanwhile. */
  end(operation: Operation): boolean {
    if (!this.#running.has(operation.id)) return false;
    this.#put({ ...operation, status: operation.failure ? 'Failed' : 'Succeeded' });
    return true;
  }

  /** Applies shorter times, and forgets operations that ended long ago. */
  tidy(): void {
    const { clock, config } = this.#world;
    const now = clock.now();
    for (const one of this.#rows.values()) {
      const dueAt = Math.max(now, one.startedAt + config[DURATIONS[one.kind]]);
      if (one.status === 'InProgress' && dueAt < one.dueAt) this.#put({ ...one, dueAt });
      if (one.status !== 'InProgress' && one.dueAt + KEPT_MS < now) this.#rows.delete(one.id);
    }
  }

  #put(operation: Operation): Operation {
    this.#rows.set(operation.id, operation);
    if (operation.status === 'InProgress') this.#running.set(operation.id, operation);
    else this.#running.delete(operation.id);
    return operation;
  }
}
