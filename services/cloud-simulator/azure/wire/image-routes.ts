// Reads of the images that a VM's PUT would take.
import { AzureError } from '../model/errors.js';
import { idOf, notFound } from '../model/ids.js';
import { architectureOf } from '../model/surroundings.js';
import { type Context, named, type Route } from './route.js';

const MANAGED = 'Microsoft.Compute/images';
const GALLERY = 'Microsoft.Compute/galleries';
const MARKETPLACE = {
  type: 'Microsoft.Compute/locations',
  path: '/providers/Microsoft.Compute/locations/{location}/publishers/{publisher}/artifacttypes/vmimage/offers/{offer}/skus/{sku}/versions',
};

const pathOf = ({ url }: Context) => decodeURIComponent(url.pathname).replace(/\/$/, '');
const versionJson = (id: string) => ({ id, name: id.split('/').at(-1), location: 'eastus' });

/** As on Azure, "latest" is no version that can be read. */
function readVersion(context: Context, known: string) {
  if (!/[/:]latest$/i.test(known) && context.cloud.surroundings.has(known))
    return { body: { ...versionJson(pathOf(context)), properties: { architecture: architectureOf(known) } } };
  throw new AzureError('NotFound', `The image '${known}' is not available.`);
}

function versionsOf(context: Context, latest: string) {
  return context.cloud.surroundings
    .versionsOf(latest)
    .map((version) => versionJson(`${pathOf(context)}/${version}`));
}

function urnOf(context: Context): string {
  const parts = /\/publishers\/([^/]+)\/.*\/offers\/([^/]+)\/skus\/([^/]+)\/versions(?:\/([^/]+))?$/i.exec(
    pathOf(context),
  );
  const [, publisher, offer, sku, version = 'latest'] = parts ?? [];
  return [publisher, offer, sku, version].join(':');
}

export const IMAGE_ROUTES: Route[] = [
  {
    action: 'Images.Get',
    method: 'GET',
    ...named(MANAGED),
    run: ({ cloud, ref }) => {
      if (!cloud.surroundings.has(idOf(ref))) throw notFound(ref);
      return { body: { id: idOf(ref), name: ref.name, location: cloud.surroundings.locationOf(ref) } };
    },
  },
  {
    action: 'GalleryImages.Get',
    method: 'GET',
    ...named(GALLERY, '/images/{child}'),
    run: (context) => ({
      body: {
        id: pathOf(context),
        name: context.child,
        properties: { architecture: architectureOf(pathOf(context)) },
      },
    }),
  },
  {
    action: 'GalleryImageVersions.Get',
    method: 'GET',
    ...named(GALLERY, '/images/{child}/versions/{version}'),
    run: (context) => readVersion(context, pathOf(context)),
  },
  {
    action: 'GalleryImageVersions.ListByGalleryImage',
    method: 'GET',
    ...named(GALLERY, '/images/{child}/versions'),
    list: true,
    run: (context) => ({ body: { value: versionsOf(context, `${pathOf(context)}/latest`) } }),
  },
  {
    action: 'VirtualMachineImages.Get',
    method: 'GET',
    ...MARKETPLACE,
    path: `${MARKETPLACE.path}/{version}`,
    run: (context) => readVersion(context, urnOf(context)),
  },
  {
    action: 'VirtualMachineImages.List',
    method: 'GET',
    ...MARKETPLACE,
    run: (context) => ({ body: versionsOf(context, urnOf(context)) }),
  },
];
