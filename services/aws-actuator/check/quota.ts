// EC2 limits the running vCPUs of each region, market and group of families.
import { DescribeInstancesCommand, type EC2Client } from '@aws-sdk/client-ec2';
import { building, ifReadable, type Once } from '../../../libs/cloud-call/checks.js';
import { asFailure } from '../../../libs/cloud-call/failure.js';
import { notChecked } from '../../../libs/providers/aspects.js';
import type { AwsProviderSpec } from '../../../libs/providers/aws/provider-spec.js';
import { capacityOf, readInstanceType } from '../capacity.js';
import { REASONS } from '../reasons.js';
import type { Clients } from '../sdk/clients.js';
import { readAll } from '../sdk/look-up.js';

/** By the letters before the generation. The codes are those of Service Quotas. */
const GROUPS = [
  { name: 'standard', families: /^(?:[acdhimrtz]|im|is)\d/, onDemand: 'L-1216C47A', spot: 'L-34B43A08' },
  { name: 'G and VT', families: /^(?:g|gr|vt)\d/, onDemand: 'L-DB2E81BA', spot: 'L-3819A6DF' },
  { name: 'P', families: /^p\d/, onDemand: 'L-417A185B', spot: 'L-7212CCBC' },
  { name: 'X', families: /^x\d/, onDemand: 'L-7295265B', spot: 'L-E3A00192' },
  { name: 'Inf', families: /^inf\d/, onDemand: 'L-1945791B', spot: 'L-B5D1601B' },
];

interface Wanted {
  spec: AwsProviderSpec;
  vcpus: number;
  /** Of the account's region. */
  key: string;
}

export async function vcpuQuota(clients: Clients, { spec, vcpus, key }: Wanted, once: Once) {
  const market = spec.marketType ?? (spec.spotMarketOptions ? 'Spot' : 'OnDemand');
  if (spec.capacityReservationId || spec.placement.tenancy === 'host' || market === 'CapacityBlock')
    return notChecked('its instances use reserved capacity or a dedicated host');
  const group = GROUPS.find(({ families }) => families.test(spec.instanceType));
  if (!group) return notChecked(`Drover does not know which quota ${spec.instanceType} counts against`);
  const [QuotaCode, lifecycle] = market === 'Spot' ? [group.spot, 'spot'] : [group.onDemand, undefined];

  const limit = await once(['quota', QuotaCode], () =>
    ifReadable('the quota', async () => {
      const { Quota } = await (await clients.forChecks()).quotas.getServiceQuota({
        ServiceCode: 'ec2',
        QuotaCode,
      });
      return Quota?.Value ?? notChecked('Service Quotas gives no value');
    }).catch((thrown: unknown) => ({
      ...notChecked('Service Quotas does not know it'),
      error: asFailure(thrown).error,
    })),
  );
  if (typeof limit !== 'number') return limit;

  return building(
    once(['running'], () => runningInstances(clients.ec2)),
    async (running) => {
      const counted = running.filter(
        ({ InstanceType = '', InstanceLifecycle, Placement }) =>
          group.families.test(InstanceType) &&
          InstanceLifecycle === lifecycle &&
          Placement?.Tenancy !== 'host',
      );
      let used = 0;
      for (const { InstanceType = '' } of counted)
        used += capacityOf(
          await once(['size', InstanceType], () => readInstanceType(clients.ec2, InstanceType)),
        ).vcpus;
      const name = `vCPUs of the quota for ${group.name} ${lifecycle ?? 'on-demand'} instances (${QuotaCode})`;
      return { key: `${key}/${QuotaCode}`, name, free: Math.floor(limit - used), perMachine: vcpus };
    },
  );
}

/** Whoever launched them. */
function runningInstances(ec2: EC2Client) {
  const Filters = [{ Name: 'instance-state-name', Values: ['pending', 'running'] }];
  return readAll({
    failureReason: REASONS.read,
    send: (NextToken) => ec2.send(new DescribeInstancesCommand({ Filters, MaxResults: 1000, NextToken })),
    itemsOf: (page) => page.Reservations?.flatMap(({ Instances = [] }) => Instances),
  });
}
