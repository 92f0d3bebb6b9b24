import type { ImageReference } from '@azure/arm-compute';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { fault } from '../../../libs/cloud-call/failure.js';
import { invalidSpec } from '../../../libs/cloud-call/inputs.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { Target } from '../account/accounts.js';
import { checkSegments } from '../launch/look-ups.js';
import { ifFound, readAll } from '../sdk/calls.js';
import { nextLinkOf } from '../sdk/policy.js';

export const IMAGE_ID =
  /^\/subscriptions\/([^/]+)\/resourceGroups\/([^/]+)\/providers\/Microsoft\.Compute\/(?:galleries\/([^/]+)\/)?images\/([^/]+)(?:\/versions\/([^/]+))?$/i;

/** Only a VM's PUT understands this version. A read of it gets 404, so the versions are listed. */
const isLatest = (version: string) => version.toLowerCase() === 'latest';

interface FoundImage {
  name: string;
  /** In Azure's words. An image that names none is for x64. */
  architecture(): Promise<string | undefined>;
}

export function checkImage(target: Target, location: string, image: ImageReference): Promise<FoundImage> {
  return image.id ? checkById(target, image.id) : checkInMarketplace(target, location, image);
}

async function checkById(target: Target, id: string): Promise<FoundImage> {
  const [, subscription, group, gallery, name, version = 'latest'] = IMAGE_ID.exec(id) ?? [];
  if (!group || !name)
    throw invalidSpec(`image.resourceID: ${id} is not the id of a managed or gallery image`);
  checkSegments([subscription, group, gallery, name, version]);
  const {
    images,
    galleryImages,
    galleryImageVersions: versions,
  } = (await target.connect(subscription)).compute;
  if (!gallery) {
    await ifFound(images.get(group, name));
    return { name, architecture: async () => undefined };
  }
  if (!isLatest(version)) await ifFound(versions.get(group, gallery, name, version));
  else await requireVersion(id, () => readAll(versions.listByGalleryImage(group, gallery, name)));
  return {
    name: `${gallery}/${name}/${version}`,
    architecture: async () => (await ifFound(galleryImages.get(group, gallery, name)))?.architecture,
  };
}

async function checkInMarketplace(
  target: Target,
  location: string,
  image: ImageReference,
): Promise<FoundImage> {
  const { publisher = '', offer = '', sku = '', version = '' } = image;
  checkSegments([publisher, offer, sku, version]);
  const name = [publisher, offer, sku, version].join(':');
  const { virtualMachineImages: images } = (await target.connect()).compute;
  const listed = isLatest(version)
    ? await requireVersion(name, () => ifFound(images.list(location, publisher, offer, sku)))
    : [];
  const found = await ifFound(images.get(location, publisher, offer, sku, listed?.at(-1)?.name ?? version));
  return { name, architecture: async () => found?.architecture };
}

/** A list that ends empty makes its last call a failure (P1). */
export function requireVersion<T>(image: string, list: () => Promise<T>): Promise<T> {
  let found = false;
  const judge = (page: unknown) => {
    found ||= (Array.isArray(page) ? page : (page as { value: unknown[] }).value).length > 0;
    return found || nextLinkOf(page)
      ? undefined
      : fault(ErrorClass.INVALID, 'ImageNotFound', `${image} has no version`);
  };
  return inStep({ judge }, list);
}
