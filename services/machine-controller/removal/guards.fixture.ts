import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { CLUSTER } from '../../../libs/model/cluster/state.js';
import { event } from '../../../libs/model/common/events.js';
import { Label } from '../../../libs/schema/well-known.js';
import { healthCheck, machineSet } from '../../../test/support/manifests.js';
import { ExplainStory } from '../advice/explain/story.fixture.js';
import { decideHealthCheck } from '../health-check/decide.js';
import { requestDeletion } from './request.js';
import { grantControlPlaneDrain } from './turns.js';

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
    this.commit(CLUSTER, grantControlPlaneDrain(this.world));
    const ends = (effect) => effect === 'drain' || effect === 'terminate';
    return this.deleting.filter(({ ref }) => this.settle(ref).effects?.some(ends)).map(({ ref }) => ref.name);
  }

  /** One step of a health check whose timeouts have run out. */
  stepCheck() {
    this.check ??= this.apply(healthCheck('check'));
    this.now += 60_000;
    const { events, effects = [] } = decideHealthCheck(this.fleet.get(this.check).state, true, this.world);
    this.commit(this.check, events);
    for (const { machine } of effects.flatMap(({ targets = [] }) => targets))
      this.commit(machine, requestDeletion(this.machine(machine), this.world));
  }

  heal() {
    for (let step = 0; step < 4; step++) this.stepCheck();
  }
}

export const namesOf = (machines) => machines.map(({ ref }) => ref.name);
