// What Azure takes "latest" to mean. A launch leaves that to Azure, so nothing here is cached.

import type { GalleryImageVersion, ImageReference } from '@azure/arm-compute';
import { invalidSpec, parseSpec } from '../../libs/cloud-call/inputs.js';
import type { Blueprint, RunningImage } from '../../libs/gen/drover/v1/actuator.js';
import type { Image, Images } from '../../libs/gen/drover/v1/cloud.js';
import { azureProviderSpecSchema } from '../../libs/providers/azure/provider-spec.js';
import type { Target } from './account/accounts.js';
import { IMAGE_ID, requireVersion } from './check/image.js';
import { imageIdOf } from './instances/instance.js';
import { checkSegments } from './launch/look-ups.js';
import { imageOf } from './launch/vm-template.js';
import { ifFound, readAll } from './sdk/calls.js';

export async function describeImages(
  target: Target,
  blueprint: Blueprint,
  running: RunningImage[],
): Promise<Images> {
  const { subscription } = await target.credentials();
  const reference: ImageReference = imageOf(parseSpec(azureProviderSpecSchema, blueprint), {
    subscription,
    group: '',
  });
  const versions = reference.id
    ? await inGallery(target, reference.id)
    : await inMarketplace(target, reference);
  const idOf = (exactVersion: string) => imageIdOf({ ...reference, exactVersion }) ?? '';
  // Only versions of one image can be compared.
  const ranked = (id: string): Image => {
    const [version] = /(?<=[:/])\d{1,15}\.\d{1,15}\.\d{1,15}$/.exec(id) ?? [];
    const isOfIt = version && idOf(version).toLowerCase() === id.toLowerCase();
    return { id, name: '', rank: isOfIt ? version.split('.').map(Number) : [] };
  };
  const newest = versions.sort(new Intl.Collator('en', { numeric: true }).compare).at(-1);
  return { newest: newest ? ranked(idOf(newest)) : undefined, running: running.map(({ id }) => ranked(id)) };
}

async function inMarketplace(
  target: Target,
  { publisher = '', offer = '', sku = '' }: ImageReference,
): Promise<string[]> {
  checkSegments([publisher, offer, sku]);
  const location = await target.location();
  const { virtualMachineImages: images } = (await target.connect()).compute;
  const found = await requireVersion([publisher, offer, sku].join(':'), () =>
    ifFound(images.list(location, publisher, offer, sku)),
  );
  return (found ?? []).map(({ name }) => name);
}

async function inGallery(target: Target, id: string): Promise<string[]> {
  const [, subscription, group, gallery, name] = IMAGE_ID.exec(id) ?? [];
  if (!group || !gallery || !name)
    throw invalidSpec(`image.resourceID: ${id} is not the id of a gallery image`);
  checkSegments([subscription, group, gallery, name]);
  const location = await target.location();
  const { galleryImageVersions: versions } = (await target.connect(subscription)).compute;
  const found = await requireVersion(id, () => readAll(versions.listByGalleryImage(group, gallery, name)));
  return found.filter((each) => countsAsLatest(each, location)).flatMap((each) => each.name ?? []);
}

/** A gallery spells a region as its display name, such as "East US". */
export function countsAsLatest(
  { provisioningState = 'Succeeded', publishingProfile }: GalleryImageVersion,
  location: string,
): boolean {
  const { targetRegions, excludeFromLatest } = publishingProfile ?? {};
  const here = targetRegions?.find(
    ({ name }) => name.replaceAll(' ', '').toLowerCase() === location.toLowerCase(),
  );
  if (targetRegions && !here) return false;
  return (
    ['Succeeded', 'Updating'].includes(provisioningState) && !excludeFromLatest && !here?.excludeFromLatest
  );
}
