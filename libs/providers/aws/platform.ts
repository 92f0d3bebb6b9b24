import { z } from 'zod';
import { requiredText } from '../../schema/fields.js';
import { listAt } from '../../util/json.js';
import type { Cloud } from '../cloud.js';
import { isEndpoint, NOT_AN_ENDPOINT, sharedStatusFields } from '../platform.js';
import { regionName } from './provider-spec.js';

const serviceEndpoints = z.array(
  z.object({ name: requiredText, url: z.string().refine(isEndpoint, NOT_AN_ENDPOINT) }),
);

export const platformSpec = z.object({ serviceEndpoints: serviceEndpoints.optional() });

export const platformStatus = z.object({
  region: regionName.optional(),
  serviceEndpoints: serviceEndpoints.optional(),
  ...sharedStatusFields,
});

export const checkPlatform: Cloud['checkPlatform'] = (spec, status, at) => {
  if (listAt(spec, 'serviceEndpoints').length > 0 && listAt(status, 'serviceEndpoints').length === 0)
    at.spec
      .at('serviceEndpoints')
      .warn('has no effect; Drover reads status.platformStatus.aws.serviceEndpoints');
};
