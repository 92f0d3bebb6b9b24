// The SDKs ask for their newest API versions. A sovereign cloud may lack those, and they change
// defaults: from 2025-11-01 a VM with no security type can get trusted launch. These are the versions
// that OpenShift sends to every cloud, and they have all the fields that Drover uses.
import type { PipelinePolicy } from '@azure/core-rest-pipeline';
import { type Api, actionOf } from './actions.js';

const BY_API: Partial<Record<Api, string>> = {
  compute: '2021-11-01',
  network: '2021-02-01',
  resources: '2021-04-01',
};

const BY_KIND = new Map([
  // No older than 2023-09-01, which brought the create-only PUT.
  ['VirtualMachines', '2024-03-01'],
  ['Disks', '2021-08-01'],
  ['DiskEncryptionSets', '2021-08-01'],
  ['GalleryImages', '2021-10-01'],
  ['Permissions', '2015-07-01'],
  ['UserAssignedIdentities', '2018-11-30'],
  ['GalleryImageVersions', '2021-10-01'],
  ['ResourceSkus', '2021-07-01'],
]);

export const apiVersionPolicy: PipelinePolicy = {
  name: 'droverApiVersion',
  sendRequest(request, next) {
    const { api, name } = actionOf(request.method, new URL(request.url));
    const [kind = ''] = name.split('.');
    // An operation's address is Azure's own, and is signed.
    const version = kind.endsWith('Operations') ? undefined : (BY_KIND.get(kind) ?? BY_API[api]);
    if (version) request.url = request.url.replace(/(?<=[?&]api(?:-|%2D)version=)[^&]*/i, version);
    return next(request);
  },
};
