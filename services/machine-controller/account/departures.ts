import { linesOf, listsIn } from '../../../libs/checkpoints/lines.js';
import type { Account } from '../../../libs/gen/drover/v1/cloud.js';
import { type Change, type Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import { accountOf } from '../../../libs/model/machine/account.js';
import { correctionIn } from '../../../libs/model/oversight/state.js';
import { canonicalProviderId } from '../../../libs/providers/provider-id.js';
import { SURPLUS_WATCH_MS } from '../launch/sweep.js';
import { clusterIdOf } from '../shell/blueprint.js';
import type { World } from '../shell/decision.js';

/** A Machine that held an instance has gone. */
export interface Departure {
  /** Canonical. */
  providerId: string;
  account: Account;
  clusterId: string;
  released: boolean;
  at: number;
}

/** Folded from the commits, replay included. */
export class Departures {
  #all: Departure[] = [];

  committed({ before, after, commit, checkpoint }: Change, fleet: Fleet): void {
    if (checkpoint?.own) this.#all = listsIn<{ departures: Departure[] }>(checkpoint.own).departures;
    if (correctionIn(commit))
      this.#all = this.#all.map((each) => ({ ...each, at: Math.min(each.at, commit.time) }));
    const machine = after ? undefined : machineOf(before);
    if (!machine?.vm) return;
    this.#all.push({
      providerId: canonicalProviderId(machine.vm.instance.providerId),
      account: accountOf(machine),
      clusterId: clusterIdOf(machine),
      released: fleet.tombstone(machine.ref.uid)?.released ?? false,
      at: commit.time,
    });
  }

  /** For a checkpoint. */
  save(world: World): Iterable<Uint8Array> {
    return linesOf({ departures: [...this.recent(world)] });
  }

  /** Those whose ended instance a lagging list may still show, and those whose released one is still watched. */
  recent({ now, policy }: World): Departure[] {
    this.#all = this.#all.filter(
      ({ at, released }) => now - at < (released ? SURPLUS_WATCH_MS : policy.missingTimeout),
    );
    return this.#all;
  }
}
