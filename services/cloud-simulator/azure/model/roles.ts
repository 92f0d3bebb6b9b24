import type { Table } from '../../core/store.js';
import type { World } from '../../core/world.js';
import { AzureError } from './errors.js';

/** Patterns of actions, in which * stands for anything. */
export interface Role {
  actions: string[];
  notActions: string[];
}

const OWNER: Role = { actions: ['*'], notActions: [] };

function covers(pattern: string, action: string): boolean {
  const literals = pattern.split('*').map((part) => part.replace(/[^\w/]/g, '\\$&'));
  return new RegExp(`^${literals.join('.*')}$`, 'i').test(action);
}

/** What each client may do, in every subscription. One that was given no role may do anything. */
export class Roles {
  readonly #assigned: Table<Role[]>;

  constructor(world: World) {
    this.#assigned = world.store.table('azure/role');
  }

  assign(clientId: string, roles: Role[]): void {
    this.#assigned.set(clientId, roles);
  }

  of(clientId: string): Role[] {
    return this.#assigned.get(clientId) ?? [OWNER];
  }

  /** `notActions` only narrows its own role, so another may still grant the action. */
  #allows(clientId: string, action: string): boolean {
    const isAmong = (patterns: string[]) => patterns.some((pattern) => covers(pattern, action));
    return this.of(clientId).some(({ actions, notActions }) => isAmong(actions) && !isAmong(notActions));
  }

  /** `linked` are the actions that the request needs on the resources which its body names. */
  authorize(clientId: string, scope: string, action: string, linked: string[]): void {
    const client = `The client '${clientId}'`;
    if (!this.#allows(clientId, action)) {
      const message = `${client} does not have authorization to perform action '${action}' over scope '${scope}' or the scope is invalid.`;
      throw new AzureError('AuthorizationFailed', message);
    }
    const denied = linked.find((each) => !this.#allows(clientId, each));
    if (!denied) return;
    const message = `${client} has permission to perform action '${action}' on scope '${scope}'; however, it does not have permission to perform action(s) '${denied}' on the linked scope(s).`;
    throw new AzureError('LinkedAuthorizationFailed', message);
  }
}
