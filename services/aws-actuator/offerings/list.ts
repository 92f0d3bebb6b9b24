import {
  type _InstanceType,
  DescribeInstanceTypeOfferingsCommand,
  DescribeInstanceTypesCommand,
  DescribeSpotPriceHistoryCommand,
  type EC2Client,
  type InstanceTypeInfo,
  type SpotPrice,
} from '@aws-sdk/client-ec2';
import { callContext } from '../../../libs/cloud-call/call-context.js';
import { priceFrom, readOfferings } from '../../../libs/cloud-call/offerings.js';
import type { ListOfferingsRequest } from '../../../libs/gen/drover/v1/actuator.js';
import { OfferingPart, type Offerings, type Shape } from '../../../libs/gen/drover/v1/offerings.js';
import { featuresOf } from '../../../libs/providers/features.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { Target } from '../account/accounts.js';
import { capacityOf } from '../capacity.js';
import { REASONS } from '../reasons.js';
import { readAll } from '../sdk/look-up.js';
import { priceServiceOf } from '../sdk/price-service.js';
import { onDemandPricesIn, readProducts } from './on-demand.js';

const failureReason = REASONS.offerings;

export async function listOfferings(target: Target, { parts, instanceTypes, asOf }: ListOfferingsRequest) {
  const { region } = callContext().account;
  const { ec2, forPrices } = await target.connect();
  const { currency } = priceServiceOf(ec2, region);
  return readOfferings(region, parts, [
    { parts: [OfferingPart.SHAPES], read: async () => ({ shapes: await readShapes(ec2) }) },
    { parts: [OfferingPart.ZONES], read: async () => ({ zones: await readZones(ec2) }) },
    {
      parts: [OfferingPart.ON_DEMAND],
      read: async () =>
        onDemandPricesIn(await readProducts(await forPrices(), region, instanceTypes), currency),
    },
    {
      parts: [OfferingPart.SPOT],
      read: async () => ({ currency, spot: spotPricesIn(await readSpotHistory(ec2, instanceTypes, asOf)) }),
    },
  ]);
}

async function readShapes(ec2: EC2Client): Promise<Offerings['shapes']> {
  const infos = await readAll({
    failureReason,
    send: (NextToken) => ec2.send(new DescribeInstanceTypesCommand({ MaxResults: 100, NextToken })),
    itemsOf: (page) => page.InstanceTypes,
  });
  // A Mac runs no Linux, and would pass for an amd64.
  const runsLinux = ({ ProcessorInfo }: InstanceTypeInfo) =>
    ProcessorInfo?.SupportedArchitectures?.some((each) => each === 'x86_64' || each === 'arm64');
  return Object.fromEntries(infos.filter(runsLinux).map((info) => [info.InstanceType, shapeOf(info)]));
}

function shapeOf(info: InstanceTypeInfo): Shape {
  const { SupportedUsageClasses: markets, SupportedBootModes: firmware, EbsInfo, NetworkInfo } = info;
  const features = featuresOf({
    'on-demand': markets?.includes('on-demand') ?? true,
    spot: markets?.includes('spot'),
    bios: firmware?.includes('legacy-bios') ?? true,
    uefi: firmware?.includes('uefi'),
    'needs-nvme': EbsInfo?.NvmeSupport === 'required',
    'needs-ena': NetworkInfo?.EnaSupport === 'required',
    metal: info.BareMetal,
    burstable: info.BurstablePerformanceSupported,
    'local-disks': info.InstanceStorageSupported,
    'encrypted-disks': EbsInfo?.EncryptionSupport !== 'unsupported',
    confidential: info.ProcessorInfo?.SupportedFeatures?.includes('amd-sev-snp'),
    efa: NetworkInfo?.EfaSupported,
    'cluster-placement': info.PlacementGroupInfo?.SupportedStrategies?.includes('cluster'),
  });
  return { ...capacityOf(info), features };
}

async function readZones(ec2: EC2Client): Promise<Offerings['zones']> {
  const input = { LocationType: 'availability-zone', MaxResults: 1000 } as const;
  const rows = await readAll({
    failureReason,
    send: (NextToken) => ec2.send(new DescribeInstanceTypeOfferingsCommand({ ...input, NextToken })),
    itemsOf: (page) => page.InstanceTypeOfferings,
  });
  return Object.fromEntries(
    [...groupBy(rows, (row) => row.InstanceType)].map(([name, ofType]) => [
      name,
      { names: [...new Set(['', ...ofType.map((row) => row.Location ?? '')])].sort() },
    ]),
  );
}

/** A history that starts now holds the last change of each price. */
function readSpotHistory(ec2: EC2Client, instanceTypes: string[], asOf: number): Promise<SpotPrice[]> {
  const input = {
    StartTime: new Date(asOf),
    ProductDescriptions: ['Linux/UNIX', 'Linux/UNIX (Amazon VPC)'],
    ...(instanceTypes.length > 0 && { InstanceTypes: instanceTypes as _InstanceType[] }),
    MaxResults: 1000,
  };
  return readAll({
    failureReason,
    send: (NextToken) => ec2.send(new DescribeSpotPriceHistoryCommand({ ...input, NextToken })),
    itemsOf: (page) => page.SpotPriceHistory,
  });
}

export function spotPricesIn(history: SpotPrice[]): Offerings['spot'] {
  const oldestFirst = history
    .filter((row) => row.InstanceType && row.AvailabilityZone && priceFrom(row.SpotPrice))
    .filter((row) => row.ProductDescription?.startsWith('Linux/UNIX'))
    .sort((a, b) => Number(a.Timestamp ?? 0) - Number(b.Timestamp ?? 0));
  return Object.fromEntries(
    [...groupBy(oldestFirst, (row) => row.InstanceType)].map(([name, rows]) => {
      const byZone = Object.fromEntries(rows.map((row) => [row.AvailabilityZone, Number(row.SpotPrice)]));
      return [name, { byZone, steadyByZone: {} }];
    }),
  );
}
