import { z } from 'zod';
import { optionalText } from '../../schema/fields.js';
import type { Cloud } from '../cloud.js';
import { isEndpoint, NOT_AN_ENDPOINT, sharedStatusFields } from '../platform.js';

export const AZURE_STACK_REFUSAL = 'Drover does not support Azure Stack Hub (the cloudName AzureStackCloud)';

export const platformSpec = z.object({});

export const platformStatus = z.object({
  resourceGroupName: optionalText,
  networkResourceGroupName: optionalText,
  cloudName: z
    .enum([
      'AzurePublicCloud',
      'AzureUSGovernmentCloud',
      'AzureChinaCloud',
      'AzureGermanCloud',
      'AzureStackCloud',
    ])
    .optional(),
  armEndpoint: z
    .string()
    .refine((text) => text === '' || isEndpoint(text), NOT_AN_ENDPOINT)
    .optional(),
  ...sharedStatusFields,
});

export const checkPlatform: Cloud['checkPlatform'] = (_spec, { cloudName }, at) => {
  if (cloudName === 'AzureStackCloud') at.status.at('cloudName').error(AZURE_STACK_REFUSAL);
};
