import { z } from 'zod';
import {
  count,
  enabledOrDisabled,
  freeForm,
  namespaceName,
  objectName,
  optionalText,
  requiredText,
} from '../../schema/fields.js';
import { DEFAULT_NAMESPACE } from '../../schema/well-known.js';

export const AZURE_SPEC_KIND = 'AzureMachineProviderSpec';
export const DEFAULT_SECRET = 'azure-cloud-credentials';

export const azureLocation = z
  .string()
  .regex(
    /^[A-Za-z0-9](?:[-A-Za-z0-9]{0,61}[A-Za-z0-9])?$/,
    'must be a location name of letters, digits and "-", such as eastus',
  );

// As on AWS, an optional text field may hold an empty string that means "unset".

const cachingType = z.enum(['None', 'ReadOnly', 'ReadWrite']);
const diskEncryptionSet = z.object({ id: optionalText });

const image = z.object({
  resourceID: optionalText,
  publisher: optionalText,
  offer: optionalText,
  sku: optionalText,
  version: optionalText,
  type: z.enum(['ID', 'MarketplaceNoPlan', 'MarketplaceWithPlan']).optional(),
});

const osDisk = z.object({
  osType: z.enum(['Linux', 'Windows']).optional(),
  diskSizeGB: z.int32().min(1).max(32_767),
  cachingType: cachingType.optional(),
  diskSettings: z.object({ ephemeralStorageLocation: z.enum(['Local']).optional() }).optional(),
  managedDisk: z
    .object({
      storageAccountType: optionalText,
      diskEncryptionSet: diskEncryptionSet.optional(),
      securityProfile: z
        .object({
          securityEncryptionType: z.enum(['VMGuestStateOnly', 'DiskWithVMGuestState']).optional(),
          diskEncryptionSet: diskEncryptionSet.optional(),
        })
        .optional(),
    })
    .optional(),
});

const dataDisk = z.object({
  nameSuffix: z
    .string()
    .regex(
      /^[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?$/,
      'must be letters, digits, "_", "." or "-", with a letter or digit at each end',
    ),
  diskSizeGB: z.int32().min(4),
  lun: count.max(63).default(0),
  cachingType: cachingType.optional(),
  deletionPolicy: z.enum(['Delete', 'Detach']),
  managedDisk: z
    .object({ storageAccountType: optionalText, diskEncryptionSet: diskEncryptionSet.optional() })
    .optional(),
});

const firmware = z.object({
  uefiSettings: z
    .object({
      secureBoot: enabledOrDisabled.optional(),
      virtualizedTrustedPlatformModule: enabledOrDisabled.optional(),
    })
    .optional(),
});

const securityProfile = z.object({
  encryptionAtHost: z.boolean().optional(),
  settings: z
    .object({
      securityType: z.enum(['TrustedLaunch', 'ConfidentialVM']).optional(),
      trustedLaunch: firmware.optional(),
      confidentialVM: firmware.optional(),
    })
    .optional(),
});

const bootDiagnostics = z.object({
  storageAccountType: z.enum(['AzureManaged', 'CustomerManaged']),
  customerManaged: z.object({ storageAccountURI: requiredText }).optional(),
});

const quantity = z
  .string()
  .regex(
    /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[numkMGTPE]|[KMGTPE]i|[eE][+-]?\d+)?$/,
    'must be a price such as 0.07, or -1 for the regular price',
  );

export const azureProviderSpecSchema = z.object({
  apiVersion: optionalText,
  kind: z.literal(AZURE_SPEC_KIND).default(AZURE_SPEC_KIND),
  metadata: freeForm.optional(),
  /** Empty leaves it to the credentials secret. */
  location: azureLocation.or(z.literal('')).default(''),
  resourceGroup: optionalText,
  networkResourceGroup: optionalText,
  vmSize: requiredText.default('Standard_D4s_V3'),
  zone: optionalText,
  availabilitySet: optionalText,
  image,
  osDisk,
  dataDisks: z.array(dataDisk).optional(),
  ultraSSDCapability: enabledOrDisabled.optional(),
  sshPublicKey: optionalText,
  /** Read from the Machine's namespace, whatever `namespace` says. */
  userDataSecret: z
    .object({ name: objectName, namespace: optionalText })
    .default({ name: 'worker-user-data' }),
  credentialsSecret: z
    .object({ name: objectName, namespace: namespaceName.default(DEFAULT_NAMESPACE) })
    .default({ name: DEFAULT_SECRET, namespace: DEFAULT_NAMESPACE }),
  managedIdentity: optionalText,
  spotVMOptions: z.object({ maxPrice: quantity.optional() }).optional(),
  securityProfile: securityProfile.optional(),
  diagnostics: z.object({ boot: bootDiagnostics.optional() }).optional(),
  capacityReservationGroupID: z
    .string()
    .regex(
      /^(?:\/(?:subscriptions|providers)\/[^/\s]+(?:\/[^/\s]+\/[^/\s]+)*)?$/i,
      'must be a resource id that starts with /subscriptions/ or /providers/',
    )
    .optional(),
  tags: z.record(requiredText, z.string()).optional(),
  vnet: optionalText,
  subnet: optionalText,
  publicIP: z.boolean().optional(),
  acceleratedNetworking: z.boolean().optional(),
  securityGroup: optionalText,
  applicationSecurityGroups: z.array(z.string()).optional(),
  publicLoadBalancer: optionalText,
  internalLoadBalancer: optionalText,
  natRule: count.optional(),
});

export type AzureProviderSpec = z.infer<typeof azureProviderSpecSchema>;
