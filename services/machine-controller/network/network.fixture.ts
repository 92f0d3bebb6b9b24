import {
  PlannedResource,
  ResourceSighting,
  ResourceState,
} from '../../../libs/gen/drover/v1/network_actuator.js';
import { networkOf } from '../../../libs/model/queries/networks.js';
import { networkView } from '../../../libs/views/network.js';
import { CLUSTER_ID, REGION } from '../../../test/support/manifests.js';
import { Story } from '../shell/story.fixture.js';
import { decideNetwork } from './decide.js';
import { onCreate, onDelete, onPlan } from './outcomes.js';
import { onRead } from './sightings.js';

export const planned = (key: string, dependsOn: string[] = [], rest = {}) =>
  PlannedResource.create({ key, kind: 'Thing', name: `${CLUSTER_ID}-${key}`, dependsOn, ...rest });

export const sighting = (id: string, state: keyof typeof ResourceState = 'READY', rest = {}) =>
  ResourceSighting.create({ id, state: ResourceState[state], ...rest });

export const networkManifest = ({ zones = [`${REGION}a`], metadata = {}, spec = {} } = {}) => ({
  apiVersion: 'drover.dev/v1alpha1',
  kind: 'Network',
  metadata: { name: CLUSTER_ID, ...metadata },
  spec: { cidr: '10.0.0.0/16', aws: { region: REGION, zones }, ...spec },
});

export const happenings = (events) => (events ?? []).map(({ $case, value }) => value.kind?.$case ?? $case);

/** A Story with one Network, in which the test gives the cloud's answers. */
export class NetworkStory extends Story {
  ref;

  begin(resources, manifest = networkManifest()) {
    this.ref = this.apply(manifest);
    if (resources) this.plan({ $case: 'plan', value: { resources } });
    return this;
  }

  get network() {
    return networkOf(this.fleet.get(this.ref));
  }

  get status() {
    return networkView(this.fleet, this.network).status;
  }

  part(key) {
    return this.network.parts.find(({ plan }) => plan.key === key);
  }

  /** Commits what the decider asks for, until it has calls to make or nothing to do. */
  next(isBusy = (_key) => false) {
    const decision = this.network ? decideNetwork(this.network, isBusy, this.world) : {};
    this.commit(this.ref, decision.events);
    return decision.events?.length && !decision.effects?.length ? this.next(isBusy) : decision;
  }

  /** The calls that are due, such as "create vpc". */
  calls() {
    return (this.next().effects ?? []).map(({ type, key, id }) => [type, id ?? key].join(' ').trim());
  }

  /** The calls at the next wake-up, having checked that there are none before it (P2). */
  callsWhenDue() {
    const { effects = [], wakeAt } = this.next();
    if (effects.length > 0 || !wakeAt) throw new Error(`expected a delay, got ${JSON.stringify(effects)}`);
    this.now = wakeAt - 1;
    if (this.calls().length > 0) throw new Error('a call was made before it was due');
    this.now = wakeAt;
    return this.calls();
  }

  plan(result) {
    return this.commit(this.ref, onPlan(this.network, this.network.generation, result, this.now, this.world));
  }

  answerCreate(key, $case, value, sentAt = this.now) {
    const part = this.part(key);
    return this.commit(
      this.ref,
      onCreate(this.network, part, part.attempts, { $case, value }, sentAt, this.world),
    );
  }

  answerRead(key, ...sightings) {
    return this.read(key, { $case: 'seen', value: { sightings } });
  }

  read(key, result) {
    const part = this.part(key);
    const start = { at: this.now, attempts: part.attempts };
    return this.commit(this.ref, onRead(this.network, part, result, start, this.world));
  }

  answerDelete(key, id, $case = 'accepted', value = { finished: true }) {
    return this.commit(this.ref, onDelete(this.part(key), id, { $case, value }, this.now, this.world));
  }

  /** Answers each create with success. A resource's id is its key and "-1". */
  build() {
    for (let { effects } = this.next(); effects?.length; { effects } = this.next())
      for (const { key } of effects) this.answerCreate(key, 'created', sighting(`${key}-1`));
    return this;
  }
}
