import type { Cloud } from '../cloud.js';
import { ids } from './ids.js';
import { machine } from './machine.js';
import { network, networkSchema } from './network.js';
import { checkPlatform, platformSpec, platformStatus } from './platform.js';
import { awsProviderSpecSchema } from './provider-spec.js';
import { admitAws } from './rules.js';

export const aws = {
  title: 'AWS',
  usualSecret: 'aws-cloud-credentials',
  schemas: { providerSpec: awsProviderSpecSchema, network: networkSchema, platformSpec, platformStatus },
  checkPlatform,
  admit: admitAws,
  ids,
  machine,
  network,
} satisfies Cloud;
