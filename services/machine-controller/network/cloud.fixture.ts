// A cloud that lags, throttles, loses requests and replies, and delivers requests late.
import { ResourceSighting, ResourceState } from '../../../libs/gen/drover/v1/network_actuator.js';
import { cloudError } from '../shell/story.fixture.js';
import { planned } from './network.fixture.js';

/** What a repeated create does, by key. `named` ids are used again, as Azure's are. */
const KINDS = {
  vpc: { repeat: 'duplicates', on: [] },
  address: { repeat: 'duplicates', on: [] },
  subnet: { repeat: 'collides', on: ['vpc'] },
  gateway: { repeat: 'replays', on: ['subnet', 'address'], slow: true },
  route: { repeat: 'collides', on: ['gateway'], named: true, untagged: true },
  balancer: { repeat: 'overwrites', on: ['subnet'], named: true, slow: true },
  pool: { repeat: 'overwrites', on: ['balancer'], named: true, untagged: true, slow: true },
};

export const KEYS = Object.keys(KINDS);
const MAX_LAG_MS = 90_000;
const { PENDING, READY, FAILED, DELETING, GONE } = ResourceState;

export class LossyCloud {
  things = [];
  /** Deletes of what something else of the network still stood on. */
  outOfOrder = [];
  #random;
  #clock;

  constructor(random: () => number, clock: { now: number }) {
    this.#random = random;
    this.#clock = clock;
  }

  get live() {
    return this.things.filter((thing) => this.stateOf(thing) !== GONE);
  }

  stateOf(thing, at = this.#clock.now) {
    if (at >= thing.goneAt) return GONE;
    if (at >= thing.deletedAt) return DELETING;
    if (at < thing.settledAt) return PENDING;
    return thing.fails ? FAILED : READY;
  }

  planNetwork() {
    const resources = KEYS.map((key) =>
      planned(key, KINDS[key].on, { mayDuplicate: KINDS[key].repeat === 'duplicates' }),
    );
    return { $case: 'plan', value: { resources } };
  }

  createResource({ target: { resource, dependencyIds }, token }) {
    const { key } = resource;
    const { repeat, on, slow, named, untagged } = KINDS[key];
    const { now } = this.#clock;
    const parents = on.map((parent) => this.live.find(({ id }) => id === dependencyIds[parent]));
    if (parents.some((parent) => !parent || now < parent.knownAt || this.stateOf(parent) !== READY))
      return { $case: 'refused', value: cloudError('INVALID', 'NotFound', { mayBeLag: true }) };

    const standing = this.live.find((thing) => thing.key === key);
    if (standing && repeat === 'collides')
      return { $case: 'unclear', value: cloudError('INVALID', 'Conflict') };
    const earlier = {
      replays: this.things.find((thing) => thing.key === key && thing.token === token),
      overwrites: standing,
    }[repeat];
    if (earlier) return { $case: 'created', value: this.#sighting(earlier, now) };

    const failures = this.things.filter((thing) => thing.key === key && thing.fails).length;
    const thing = {
      key,
      id: named ? key : `${key}-${this.things.length}`,
      token: untagged ? '' : token,
      parents,
      createdAt: now,
      knownAt: now + this.#random() * MAX_LAG_MS,
      settledAt: now + (slow ? 1 + this.#random() * 120_000 : 0),
      fails: slow && !untagged && failures < 2 && this.#random() < 0.3,
      deletedAt: Number.POSITIVE_INFINITY,
      goneAt: Number.POSITIVE_INFINITY,
    };
    this.things.push(thing);
    return { $case: 'created', value: this.#sighting(thing, now) };
  }

  /** Each read shows the cloud as it was a random while ago, so a later one can be staler. */
  readResource({ target: { resource } }) {
    const at = this.#clock.now - this.#random() ** 2 * MAX_LAG_MS;
    const sightings = this.things
      .filter(({ key, createdAt }) => key === resource.key && createdAt <= at)
      .map((thing) => this.#sighting(thing, at))
      .filter(({ state }) => state !== GONE || resource.key === 'gateway');
    return { $case: 'seen', value: { sightings } };
  }

  deleteResource({ id }) {
    const { now } = this.#clock;
    const thing = this.live.find((each) => each.id === id);
    if (!thing || (now < thing.knownAt && !KINDS[thing.key].named)) return { $case: 'notFound', value: {} };
    const children = this.live.filter(({ parents }) => parents.includes(thing));
    if (children.some(({ deletedAt }) => deletedAt > now)) this.outOfOrder.push(id);
    if (children.length > 0) return { $case: 'inUse', value: cloudError('TRANSIENT', 'DependencyViolation') };
    const { slow } = KINDS[thing.key];
    thing.deletedAt = Math.min(thing.deletedAt, now);
    thing.goneAt = Math.min(thing.goneAt, now + (slow ? this.#random() * 60_000 : 0));
    return { $case: 'accepted', value: { finished: !slow } };
  }

  #sighting(thing, at: number) {
    const state = this.stateOf(thing, at);
    const failure = state === FAILED && {
      failure: cloudError('TRANSIENT', 'InternalError'),
      replaceable: true,
    };
    return ResourceSighting.create({ id: thing.id, token: thing.token, state, ...failure });
  }
}
