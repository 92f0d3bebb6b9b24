import { z } from 'zod';
import { type JsonObject, textAt } from '../../util/json.js';
import type { NetworkRules } from '../cloud.js';
import { azureLocation, DEFAULT_SECRET } from './provider-spec.js';

const resourceGroup = z
  .string()
  .regex(
    /^[-\p{L}\p{N}_.()]{0,89}[-\p{L}\p{N}_()]$/u,
    'must be at most 90 letters, digits, "-", "_", ".", "(" or ")", and not end in "."',
  );

export const networkSchema = z.object({ location: azureLocation, resourceGroup: resourceGroup.optional() });

const lowerCaseAt = (value: JsonObject, field: string) => textAt(value, field).toLowerCase();

export const network: NetworkRules<z.infer<typeof networkSchema>> = {
  defaultSecret: DEFAULT_SECRET,
  shortestPrefix: 8,
  reservedRanges: ['168.63.129.16/32'],
  fixedFields: ['location', 'resourceGroup'],
  // Azure deletes the rest only once it is detached, and Drover overwrites no subnet to attach a new one.
  remadeKinds: ['Subnet'],
  regionOf: ({ location }) => location.toLowerCase(),
  refersTo(value, { name, own }) {
    const group = (own.resourceGroup ?? `${name}-rg`).toLowerCase();
    const inGroup = ['', group].includes(lowerCaseAt(value, 'networkResourceGroup'));
    return inGroup && lowerCaseAt(value, 'vnet') === `${name}-vnet`;
  },
  // A subnet spans the location's zones.
  zonesUsedBy: () => [],
  expects: (value, name) =>
    lowerCaseAt(value, 'vnet') === `${name}-vnet` &&
    [`${name}-worker-subnet`, `${name}-master-subnet`].includes(lowerCaseAt(value, 'subnet')),
  makes(value, { name }, resourceNames) {
    const makes = (wanted: string) => resourceNames.some((each) => each.toLowerCase() === wanted);
    const inItsGroup = makes(lowerCaseAt(value, 'resourceGroup') || `${name}-rg`);
    return {
      subnet: makes(lowerCaseAt(value, 'subnet')),
      'security groups': inItsGroup && makes(lowerCaseAt(value, 'securityGroup')),
      'resource group': inItsGroup,
    };
  },
};
