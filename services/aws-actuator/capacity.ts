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

/** What each maker's device plugin calls its devices. NVIDIA's is the default. */
const GPU_RESOURCES: Record<string, string> = { AMD: 'amd.com/gpu', Habana: 'habana.ai/gaudi' };

function acceleratorsOf({ GpuInfo, NeuronInfo }: InstanceTypeInfo): Pick<Capacity, 'gpus' | 'gpuResource'> {
  const total = (devices: { Count?: number }[] = []) =>
    devices.reduce((sum, { Count = 0 }) => sum + Count, 0);
  const neurons = total(NeuronInfo?.NeuronDevices);
  if (neurons > 0) return { gpus: neurons, gpuResource: 'aws.amazon.com/neuron' };
  const gpuResource = GPU_RESOURCES[GpuInfo?.Gpus?.[0]?.Manufacturer ?? ''];
  return { gpus: total(GpuInfo?.Gpus), ...(gpuResource && { gpuResource }) };
}

export function capacityOf(info: InstanceTypeInfo): Capacity {
  return {
    vcpus: info.VCpuInfo?.DefaultVCpus ?? 0,
    memoryMib: info.MemoryInfo?.SizeInMiB ?? 0,
    ...acceleratorsOf(info),
    architecture: info.ProcessorInfo?.SupportedArchitectures?.[0] === 'arm64' ? 'arm64' : 'amd64',
  };
}
