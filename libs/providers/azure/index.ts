import type { Cloud } from '../cloud.js';
import { ids } from './ids.js';
import { machine } from './machine.js';
import { network, networkSchema } from './network.js';
import { checkPlatform, platformSpec, platformStatus } from './platform.js';
import { azureProviderSpecSchema } from './provider-spec.js';
import { admitAzure } from './rules.js';

export const azure = {
  title: 'Azure',
  schemas: { providerSpec: azureProviderSpecSchema, network: networkSchema, platformSpec, platformStatus },
  checkPlatform,
  admit: admitAzure,
  ids,
  machine,
  network,
} satisfies Cloud;
