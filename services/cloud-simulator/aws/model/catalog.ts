import { PriceTags } from '../../core/price-tags.js';
import type { World } from '../../core/world.js';
import { commonInstanceTypes, type InstanceType, instanceTypeOf } from './instance-types.js';

/** Dollars for an hour of two vCPUs, as in us-east-1. */
const FAMILY_RATES = new Map(
  Object.entries({
    ...{ c5: 0.085, c6a: 0.0765, c6g: 0.068, c6i: 0.085, c7g: 0.0725, c7i: 0.08925 },
    ...{ m5: 0.096, m5a: 0.086, m6a: 0.0864, m6g: 0.077, m6i: 0.096, m7g: 0.0816, m7i: 0.1008 },
    ...{ r5: 0.126, r6a: 0.1134, r6g: 0.1008, r6i: 0.126, r7g: 0.1071, r7i: 0.1323 },
  }),
);
/** Burstable families go by the GiB. */
const GIB_RATES = new Map(Object.entries({ t2: 0.0116, t3: 0.0104, t3a: 0.0094, t4g: 0.0084 }));
const GPU_RATES = new Map(
  Object.entries({ g4ad: 0.19, g4dn: 0.334, g5: 0.814, g6: 0.613, p2: 0.54, p3: 2.57, p4d: 2, p5: 5.6 }),
);
const [VCPU_RATE, GIB_RATE, GPU_RATE] = [0.033, 0.00375, 3];

function usualRate({ name, vCpus, memoryMib, gpu }: InstanceType): number {
  const family = name.split('.')[0] ?? '';
  const [perPair, perGib] = [FAMILY_RATES.get(family), GIB_RATES.get(family)];
  const gib = memoryMib / 1024;
  if (perPair) return (perPair * vCpus) / 2;
  if (perGib) return perGib * gib;
  return vCpus * VCPU_RATE + gib * GIB_RATE + (gpu?.count ?? 0) * (GPU_RATES.get(family) ?? GPU_RATE);
}

/** The instance types on sale and their prices, which are the same in every region. */
export class Catalog {
  readonly tags: PriceTags;

  constructor(world: World) {
    this.tags = new PriceTags(world, 'aws');
  }

  typeOf(name: string): InstanceType | undefined {
    const derived = instanceTypeOf(name);
    const tag = this.tags.get(name);
    if (tag?.name !== name) return derived;
    const vCpus = tag.vCpus ?? derived?.vCpus;
    const memoryMib = tag.memoryGib ? Math.round(tag.memoryGib * 1024) : derived?.memoryMib;
    if (!vCpus || !memoryMib) return undefined;
    const count = tag.gpus ?? derived?.gpu?.count;
    return {
      name,
      vCpus,
      memoryMib,
      architecture: (tag.arm ?? derived?.architecture === 'arm64') ? 'arm64' : 'x86_64',
      gpu: count
        ? { maker: 'NVIDIA', model: 'Generic', memoryMib: 16_384, ...derived?.gpu, count }
        : undefined,
    };
  }

  listed(): InstanceType[] {
    const stock = commonInstanceTypes().map(({ name }) => name);
    return this.tags.listed(stock).flatMap((name) => this.typeOf(name) ?? []);
  }

  isSoldIn({ name }: InstanceType, zone: string): boolean {
    return this.tags.get(name)?.zones?.includes(zone) ?? true;
  }

  onDemand(type: InstanceType): number | undefined {
    return this.tags.onDemand(type.name, usualRate(type));
  }

  spot(type: InstanceType, zone: string): number | undefined {
    return this.isSoldIn(type, zone) ? this.tags.spot(type.name, zone, usualRate(type)) : undefined;
  }
}
