import { addressText } from '../../../../libs/resources/cidr.js';
import { usableRange } from '../../core/addresses.js';
import type { Table } from '../../core/store.js';
import type { World } from '../../core/world.js';
import { checkId, notFound } from './ids.js';
import type { Instance, InstanceView, Reservation } from './instance.js';
import {
  type Course,
  hasten,
  redirect,
  type StateReason,
  startCourse,
  statusAt,
  statusSeenAt,
} from './lifecycle.js';
import type { Subnet } from './network.js';
import type { Tags } from './tags.js';

/** Every instance, as it is and as reads see it. */
export class Instances {
  readonly #world: World;
  readonly #rows: Table<Instance>;
  readonly #reservations: Table<Reservation>;
  readonly #counters: Table<number>;
  /** The latest instance to have had each volume, interface and private address. */
  readonly #holders = new Map<string, string>();

  constructor(world: World) {
    this.#world = world;
    this.#rows = world.store.table('aws/instance');
    this.#reservations = world.store.table('aws/reservation');
    this.#counters = world.store.table('aws/counter');
    for (const view of this.all()) for (const key of heldBy(view)) this.#holders.set(key, view.instance.id);
  }

  /** Gives the first of `count` unused serials. */
  takeSerials(count: number): number {
    const first = this.#counters.get('serial') ?? 1;
    this.#counters.set('serial', first + count);
    return first;
  }

  add(reservation: Reservation, instances: Instance[]): void {
    this.#reservations.set(reservation.id, reservation);
    for (const instance of instances) {
      this.#rows.set(instance.id, instance);
      for (const key of heldBy({ instance, reservation })) this.#holders.set(key, instance.id);
    }
  }

  update(id: string, change: (instance: Instance) => Partial<Instance>): void {
    const instance = this.#rows.get(id);
    if (instance) this.#rows.set(id, { ...instance, ...change(instance) });
  }

  /** The truth, without lag. */
  get(id: string): InstanceView | undefined {
    const instance = this.#rows.get(id);
    return instance && this.#view(instance, this.#world.clock.now());
  }

  all(): InstanceView[] {
    const now = this.#world.clock.now();
    return [...this.#rows.values()].flatMap((instance) => this.#view(instance, now) ?? []);
  }

  ofReservation(id: string): InstanceView[] {
    return this.#reservations.get(id)?.instanceIds.flatMap((instanceId) => this.get(instanceId) ?? []) ?? [];
  }

  holderOf(volumeOrInterfaceId: string): InstanceView | undefined {
    return this.get(this.#holders.get(volumeOrInterfaceId) ?? '');
  }

  /** What the API knows of the instance, if anything. */
  seen(region: string, id: string): InstanceView | undefined {
    const instance = this.#rows.get(id);
    return instance && this.#seenView(region, instance, this.#world.clock.now());
  }

  allSeen(region: string): InstanceView[] {
    const now = this.#world.clock.now();
    return [...this.#rows.values()]
      .map((instance) => this.#seenView(region, instance, now))
      .filter((view) => view !== undefined);
  }

  /** One id that the API does not know fails them all. */
  requireSeen(region: string, ids: string[]): InstanceView[] {
    for (const id of ids) checkId('i', id);
    const views = new Map(ids.map((id) => [id, this.seen(region, id)]));
    const unknown = [...views.keys()].filter((id) => !views.get(id));
    if (unknown.length > 0) throw notFound('i', ...unknown);
    return [...views.values()].filter((view) => view !== undefined);
  }

  steer(id: string, course: Course, reason?: StateReason): void {
    const { clock, config } = this.#world;
    const onward = startCourse(course, clock.now(), config, reason);
    this.update(id, ({ timeline }) => ({ timeline: redirect(timeline, onward) }));
  }

  retag(id: string, tags: Tags): void {
    const now = this.#world.clock.now();
    const until = now + this.#world.config.readLagMs;
    this.update(id, (instance) => ({
      tags,
      staleTags: [...instance.staleTags, { tags: instance.tags, replacedAt: now, until }].filter(
        (stale) => stale.until > now,
      ),
    }));
  }

  /** Lets a shorter lag or state time apply to what is under way. */
  hasten(): void {
    const { clock, config } = this.#world;
    const now = clock.now();
    for (const { id, timeline, staleTags } of this.#rows.values()) {
      if (timeline.every(({ seenAt }) => seenAt <= now) && staleTags.every(({ until }) => until <= now))
        continue;
      this.update(id, () => ({
        timeline: hasten(timeline, now, config),
        staleTags: staleTags.map((old) => ({
          ...old,
          until: Math.min(old.until, old.replacedAt + config.readLagMs),
        })),
      }));
    }
  }

  freeAddressesIn({ id, region, cidr }: Subnet): number {
    const holders = this.all().filter(
      ({ reservation, status }) =>
        reservation.subnetId === id && reservation.region === region && status.state !== 'terminated',
    );
    return Math.max(0, usableRange(cidr).count - holders.length);
  }

  /** Up to `wanted` free addresses. It goes round the subnet, so that an address is reused late. */
  findAddresses({ id, region, vpcId, cidr }: Subnet, wanted: number): string[] {
    const { first, count } = usableRange(cidr);
    const cursor = `address/${region}/${id}`;
    const start = this.#counters.get(cursor) ?? 0;
    const found: string[] = [];
    let step = 0;
    for (; step < count && found.length < wanted; step++) {
      const address = addressText(first + ((start + step) % count));
      const holder = this.get(this.#holders.get(addressKey(region, vpcId, address)) ?? '');
      if (!holder || holder.status.state === 'terminated') found.push(address);
    }
    this.#counters.set(cursor, (start + step) % count);
    return found;
  }

  /** Forgets each launch whose instances had all terminated by that time. */
  forgetEndedBy(time: number): void {
    for (const { id } of this.#reservations.values()) {
      const views = this.ofReservation(id);
      if (!views.every(({ status }) => status.state === 'terminated' && status.seenAt <= time)) continue;
      for (const view of views) {
        this.#rows.delete(view.instance.id);
        for (const key of heldBy(view))
          if (this.#holders.get(key) === view.instance.id) this.#holders.delete(key);
      }
      this.#reservations.delete(id);
    }
  }

  #view(instance: Instance, now: number): InstanceView | undefined {
    const reservation = this.#reservations.get(instance.reservationId);
    return (
      reservation && { instance, reservation, status: statusAt(instance.timeline, now), tags: instance.tags }
    );
  }

  #seenView(region: string, instance: Instance, now: number): InstanceView | undefined {
    const { terminatedVisibleMs, terminatedTagsMs } = this.#world.config;
    const reservation = this.#reservations.get(instance.reservationId);
    if (reservation?.region !== region || instance.hidden) return undefined;
    const status = statusSeenAt(instance.timeline, now);
    if (!status) return undefined;
    const terminatedFor = status.state === 'terminated' ? now - status.seenAt : -1;
    if (terminatedFor >= terminatedVisibleMs) return undefined;
    const { tags } = instance.staleTags.find(({ until }) => until > now) ?? instance;
    return { instance, reservation, status, tags: terminatedFor >= terminatedTagsMs ? [] : tags };
  }
}

const addressKey = (region: string, vpcId: string, address: string) => `${region}/${vpcId}/${address}`;

function heldBy({ instance, reservation }: Pick<InstanceView, 'instance' | 'reservation'>): string[] {
  return [
    addressKey(reservation.region, reservation.vpcId, instance.privateIp),
    instance.networkInterface.id,
    ...instance.volumes.map(({ id }) => id),
  ];
}
