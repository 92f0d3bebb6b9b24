import {
  type _InstanceType,
  DescribeInstanceTypesCommand,
  type EC2Client,
  type InstanceTypeInfo,
} from '@aws-sdk/client-ec2';
import type { Blueprint, Capacity } from '../../libs/gen/drover/v1/actuator.js';
import type { Target } from './account/accounts.js';
import { specOf } from './inputs.js';
import { REASONS } from './reasons.js';
import { lookUp } from './sdk/look-up.js';

export function describeCapacity(target: Target, blueprint: Blueprint): Promise<Capacity> {
  const { instanceType } = specOf(blueprint);
  return target.caches.capacities.get(instanceType, async () => {
    const { ec2 } = await target.connect();
    return capacityOf(await readInstanceType(ec2, instanceType));
  });
}

export async function readInstanceType(ec2: EC2Client, instanceType: string): Promise<InstanceTypeInfo> {
  const InstanceTypes = [instanceType as _InstanceType];
  const [info] = await lookUp({
    failureReason: REASONS.instanceTypes,
    send: (NextToken) => ec2.send(new DescribeInstanceTypesCommand({ InstanceTypes, NextToken })),
    itemsOf: (page) => page.InstanceTypes,
    missing: { code: 'InstanceTypeNotFound', message: `this region has no instance type ${instanceType}` },
  });
  return info;
}

export function capacityOf(info: InstanceTypeInfo): Capacity {
  return {
    vcpus: info.VCpuInfo?.DefaultVCpus ?? 0,
    memoryMib: info.MemoryInfo?.SizeInMiB ?? 0,
    gpus: (info.GpuInfo?.Gpus ?? []).reduce((sum, { Count = 0 }) => sum + Count, 0),
    ...(info.GpuInfo?.Gpus?.[0]?.Manufacturer === 'AMD' && { gpuResource: 'amd.com/gpu' }),
    architecture: info.ProcessorInfo?.SupportedArchitectures?.[0] === 'arm64' ? 'arm64' : 'amd64',
  };
}
