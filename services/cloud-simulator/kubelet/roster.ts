import { UserError } from '../../../libs/util/errors.js';
import type { Table } from '../core/store.js';
import type { World } from '../core/world.js';
import type { NodeFacts, VmSource } from './vm.js';

interface KubeletState {
  /** Settled at launch, as user data is. */
  joins: boolean;
  /** The certificate that it has yet to get. */
  needs?: 'client' | 'serving';
  silenced?: boolean;
  /** The boot in which it last registered, by its time, and the Node's name. */
  registered?: { boot: number; nodeName: string; devices?: Record<string, string>; networkAt?: number };
  /** When a spot interruption notice runs out. */
  reclaimAt?: number;
  /** No termination handler runs on the Node, so only the cloud's API tells of the notice. */
  withoutHandler?: boolean;
}

/** The kubelet of a VM that has booted, and is neither broken nor silenced. */
export interface LiveKubelet extends KubeletState {
  id: string;
  imageId: string;
  boot: number;
  facts(): NodeFacts;
}

/** Which VMs have a working kubelet. It is kept with the clouds, so a restart of the simulator reboots none. */
export class Roster {
  readonly #world: World;
  readonly #clouds: VmSource[];
  readonly #rows: Table<KubeletState & { id: string }>;
  /** The VMs at the last review. */
  size = 0;

  constructor(world: World, clouds: VmSource[]) {
    this.#world = world;
    this.#clouds = clouds;
    this.#rows = world.store.table('kubelet');
  }

  /** Takes in the new VMs under the present config, reclaims those that are due, and forgets the ended. */
  review(): LiveKubelet[] {
    const { clock, config } = this.#world;
    const now = clock.now();
    const present = new Set<string>();
    const live: LiveKubelet[] = [];
    for (const cloud of this.#clouds) {
      for (const { id, imageId, runningSince: boot } of cloud.vms()) {
        const state = this.#rows.get(id) ?? this.#admit(id, imageId);
        if (state.reclaimAt !== undefined && state.reclaimAt <= now) {
          cloud.reclaim(id);
          continue;
        }
        present.add(id);
        if (state.joins && !state.silenced && boot !== undefined && boot + config.bootMs <= now)
          live.push({ imageId, boot, facts: () => cloud.nodeFacts(id), ...state });
      }
    }
    for (const { id } of this.#rows.values()) if (!present.has(id)) this.#rows.delete(id);
    this.size = present.size;
    return live;
  }

  /** For the control API, which may name a VM that is new or has ended. */
  command(id: string, change: Partial<KubeletState>): void {
    this.review();
    if (!this.#rows.get(id)) throw new UserError(`the instance ${id} has ended`);
    this.update(id, change);
  }

  announceReclaim(id: string, afterMs: number, onNode = true): void {
    this.command(id, { reclaimAt: this.#world.clock.now() + afterMs, withoutHandler: !onNode });
    for (const cloud of this.#clouds) cloud.warn?.(id);
  }

  update(id: string, change: Partial<KubeletState>): void {
    const state = this.#rows.get(id);
    if (state) this.#rows.set(id, { ...state, ...change });
  }

  #admit(id: string, imageId: string): KubeletState & { id: string } {
    const { joinNodes, brokenImages, requestCertificates } = this.#world.config;
    const joins = joinNodes && !brokenImages.includes(imageId);
    const state = { id, joins, ...(requestCertificates && { needs: 'client' as const }) };
    this.#rows.set(id, state);
    return state;
  }
}
