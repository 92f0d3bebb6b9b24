import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { CLUSTER } from '../../../libs/model/cluster/state.js';
import { event } from '../../../libs/model/common/events.js';
import { Label } from '../../../libs/schema/well-known.js';
import { healthCheck, machineSet } from '../../../test/support/manifests.js';
import { ExplainStory } from '../advice/explain/story.fixture.js';
import { decideTurn } from './turns.js';

export const MASTER = { [Label.role]: 'master' };
export const PROTECT = { 'drover.dev/protect': 'true' };
export const TEARDOWN = { 'drover.dev/allow-quorum-loss': 'true' };
export const ROLLING = { 'drover.dev/rollout-strategy': 'RollingUpdate' };

/** The set "pool" with all its Machines running. */
export class GuardStory extends ExplainStory {
  constructor(replicas, options = {}) {
    super();
    this.apply(machineSet('pool', { replicas, ...options }));
    this.joinAll();
  }

  annotate({ ref }, set, removed = []) {
    this.commit(ref, [event('annotationsChanged', { set, removed })]);
  }

  /** The cloud has ended its VM. */
  lose(machine) {
    const instance = { ...machine.vm.instance, lifecycle: Lifecycle.GONE };
    this.commit(machine.ref, [event('instanceObserved', { instance })]);
    this.setReady(machine, false);
    this.step(machine.ref);
  }

  /** The names of the deleting Machines that get as far as a drain or a termination. */
  leavingService() {
    for (const { ref } of this.deleting) this.settle(ref);
    this.commit(CLUSTER, decideTurn(this.world).events);
    const ends = (effect) => effect === 'drain' || effect === 'terminate';
    return this.deleting.filter(({ ref }) => this.settle(ref).effects?.some(ends)).map(({ ref }) => ref.name);
  }

  /** Lets a health check's timeouts run out, and grants what it proposes. */
  stepCheck() {
    this.check ??= this.apply(healthCheck('check'));
    this.now += 60_000;
    this.grant();
  }

  heal() {
    for (let round = 0; round < 4; round++) {
      this.stepCheck();
      while (this.stepRemovals());
    }
  }
}

export const namesOf = (machines) => machines.map(({ ref }) => ref.name);
