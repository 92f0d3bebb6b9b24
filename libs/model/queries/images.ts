// Whether a set's Machines run the newest image that its template matches.

import { createHash } from 'node:crypto';
import type { RunningImage } from '../../gen/drover/v1/actuator.js';
import type { Image } from '../../gen/drover/v1/cloud.js';
import { Step } from '../../gen/drover/v1/log.js';
import { RemovalReason } from '../../gen/drover/v1/removal_log.js';
import { cloudOf } from '../../providers/clouds.js';
import { rollsOut } from '../../resources/set-options.js';
import { groupBy } from '../../util/collections.js';
import { canonicalJson } from '../../util/json.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Abort } from '../machine/removal.js';
import type { Machine } from '../machine/state.js';
import type { KnownImages } from '../machine-set/rollout-state.js';
import { differsFromTemplate } from '../machine-set/rollout-template.js';
import type { MachineSet } from '../machine-set/state.js';
import { membersOf } from './membership.js';

/** Undefined for a set that has not opted in to rollouts, or whose template names one image for good. */
export function imageKeyOf({ annotations, spec, deletion }: MachineSet): string | undefined {
  if (deletion || !rollsOut(annotations)) return undefined;
  const { value } = spec.template.spec.providerSpec;
  const { imageQueryOf, regionOf } = cloudOf(value).machine;
  const query = imageQueryOf(value);
  return (
    query &&
    createHash('sha256')
      .update(canonicalJson([regionOf(value), query]))
      .digest('base64url')
  );
}

/** What was found for another template says nothing. */
export function knownImagesOf(set: MachineSet): KnownImages | undefined {
  return set.images && set.images.key === imageKeyOf(set) ? set.images : undefined;
}

const imageIdOf = ({ vm }: Machine) => vm?.instance.imageId;

/** Clouds ignore the case of an id (P4). */
export function findImage(images: Image[], id: string | undefined): Image | undefined {
  return images.find((each) => each.id.toLowerCase() === id?.toLowerCase());
}

export function imageRunBy(machine: Machine, { running }: KnownImages): Image | undefined {
  return findImage(running, imageIdOf(machine));
}

/** False wherever it is not certain. */
export function isOlder(image: Image | undefined, than: Image | undefined): boolean {
  if (!image || !than || image.rank.length !== than.rank.length || findImage([than], image.id)) return false;
  const differences = image.rank.map((each, index) => each - (than.rank[index] ?? 0));
  return (differences.find((each) => each !== 0) ?? 0) < 0;
}

/** Members that differ from the template are a rollout's concern, and may run quite another kind of image. */
function membersWithImage(set: MachineSet, fleet: Fleet): Machine[] {
  return membersOf(fleet, set).filter((each) => imageIdOf(each) && !differsFromTemplate(each, set));
}

export function imagesInUse(set: MachineSet, fleet: Fleet): RunningImage[] {
  const members = groupBy(membersWithImage(set, fleet), (each) => imageIdOf(each) ?? '');
  return [...members].map(([id, machines]) => ({
    id,
    inUseBy: machines.reduce(
      (first, { vm }) => Math.min(first, vm?.acquiredAt ?? first),
      Number.MAX_SAFE_INTEGER,
    ),
  }));
}

export function onOlderImages(set: MachineSet, fleet: Fleet): Machine[] {
  const known = knownImagesOf(set);
  if (!known) return [];
  return membersWithImage(set, fleet).filter((each) => isOlder(imageRunBy(each, known), known.newest));
}

/** Undefined if the set needs no look-up. An image that is new to it is ranked at once, but a failure's delay holds (P2). */
export function imageLookUpDueAt(set: MachineSet, fleet: Fleet): number | undefined {
  const inUse = imageKeyOf(set) ? imagesInUse(set, fleet) : [];
  if (inUse.length === 0) return undefined;
  const known = knownImagesOf(set);
  const complete = known && inUse.every(({ id }) => findImage(known.running, id));
  return set.failures[Step.IMAGE]?.retryAt ?? (complete ? known.lookAt : 0);
}

/** The last replacement for an image whose successor was at fault. Until its `retryAt`, the set tries no other. */
export function driftSetback(set: MachineSet, fleet: Fleet): Abort | undefined {
  return membersOf(fleet, set)
    .flatMap(({ abort }) => (abort?.reason === RemovalReason.DRIFT && abort.successorFailed ? abort : []))
    .sort((a, b) => b.retryAt - a.retryAt)[0];
}

export const describeImage = ({ id, name }: Image) => (name && name !== id ? `${name} (${id})` : id);
