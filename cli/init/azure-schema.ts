import { z } from 'zod';
import { azureLocation } from '../../libs/providers/azure/provider-spec.js';
import { count, enabledOrDisabled, freeForm, optionalText, requiredText } from '../../libs/schema/fields.js';
import { commonSchema, poolSchema, userTags } from './schema.js';

const named = { name: requiredText, resourceGroup: requiredText };
const diskEncryptionSet = z.object({ ...named, subscriptionId: requiredText }).optional();

const machines = z.object({
  type: optionalText,
  /** The installer writes one empty zone for a location that has none. */
  zones: z.array(z.string().regex(/^\d*$/, 'must be a number such as 1')).optional(),
  osDisk: z
    .object({
      diskSizeGB: count.optional(),
      diskType: optionalText,
      diskEncryptionSet,
      securityProfile: z.object({ securityEncryptionType: optionalText, diskEncryptionSet }).optional(),
    })
    .optional(),
  osImage: z
    .object({
      plan: z.enum(['WithPurchasePlan', 'NoPurchasePlan']).optional(),
      publisher: optionalText,
      offer: optionalText,
      sku: optionalText,
      version: optionalText,
    })
    .optional(),
  identity: z
    .object({
      type: z.enum(['None', 'UserAssigned']).optional(),
      userAssignedIdentities: z
        .array(z.object({ ...named, subscription: requiredText }))
        .max(1)
        .optional(),
    })
    .optional(),
  encryptionAtHost: z.boolean().optional(),
  /** Trusted launch or a confidential VM, spelled as in a providerSpec. */
  settings: freeForm.optional(),
  ultraSSDCapability: enabledOrDisabled.optional(),
  vmNetworkingType: z.enum(['Accelerated', 'Basic']).optional(),
});

export const azureConfigSchema = commonSchema.extend({
  compute: z.array(poolSchema(z.object({ azure: machines.optional() }))).optional(),
  platform: z.object({
    azure: z.object({
      // The installer also takes a display name, such as "West Europe".
      region: z
        .string()
        .overwrite((text) => text.replaceAll(' ', '').toLowerCase())
        .pipe(azureLocation),
      resourceGroupName: optionalText,
      cloudName: optionalText,
      armEndpoint: z
        .string()
        .regex(/^(?:https:\/\/.+)?$/, 'must be an https:// URL')
        .optional(),
      userTags,
      networkResourceGroupName: optionalText,
      virtualNetwork: optionalText,
      computeSubnet: optionalText,
      subnets: z.array(z.object({ name: requiredText, role: requiredText })).optional(),
      defaultMachinePlatform: machines.optional(),
    }),
  }),
});

export type AzureConfig = z.infer<typeof azureConfigSchema>;
export type AzureMachines = z.infer<typeof machines>;
