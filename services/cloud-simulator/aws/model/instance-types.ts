export interface InstanceType {
  name: string;
  vCpus: number;
  memoryMib: number;
  architecture: 'x86_64' | 'arm64';
  gpu?: { maker: string; model: string; count: number; memoryMib: number };
}

type Shape = [vCpus: number, memoryGib: number, gpus?: number];
interface ListedFamily {
  gpu?: [model: string, memoryGib: number, maker?: string];
  sizes: Record<string, Shape>;
}

const G_SIZES: Record<string, Shape> = {
  xlarge: [4, 16, 1],
  '2xlarge': [8, 32, 1],
  '4xlarge': [16, 64, 1],
  '8xlarge': [32, 128, 1],
  '12xlarge': [48, 192, 4],
  '16xlarge': [64, 256, 1],
};
const G5_SIZES: Record<string, Shape> = { ...G_SIZES, '24xlarge': [96, 384, 4], '48xlarge': [192, 768, 8] };
const T_SIZES: Record<string, Shape> = {
  nano: [2, 0.5],
  micro: [2, 1],
  small: [2, 2],
  medium: [2, 4],
  large: [2, 8],
  xlarge: [4, 16],
  '2xlarge': [8, 32],
};

/** Families whose sizes follow no rule. */
const LISTED = new Map<string, ListedFamily>([
  ['t2', { sizes: { ...T_SIZES, nano: [1, 0.5], micro: [1, 1], small: [1, 2] } }],
  ['t3', { sizes: T_SIZES }],
  ['t3a', { sizes: T_SIZES }],
  ['t4g', { sizes: T_SIZES }],
  ['g4ad', { gpu: ['Radeon Pro V520', 8, 'AMD'], sizes: { xlarge: [4, 16, 1], '8xlarge': [32, 128, 2] } }],
  ['g4dn', { gpu: ['T4', 16], sizes: { ...G_SIZES, metal: [96, 384, 8] } }],
  ['g5', { gpu: ['A10G', 24], sizes: G5_SIZES }],
  ['g6', { gpu: ['L4', 24], sizes: G5_SIZES }],
  [
    'p2',
    { gpu: ['K80', 12], sizes: { xlarge: [4, 61, 1], '8xlarge': [32, 488, 8], '16xlarge': [64, 732, 16] } },
  ],
  [
    'p3',
    {
      gpu: ['V100', 16],
      sizes: { '2xlarge': [8, 61, 1], '8xlarge': [32, 244, 4], '16xlarge': [64, 488, 8] },
    },
  ],
  ['p3dn', { gpu: ['V100', 32], sizes: { '24xlarge': [96, 768, 8] } }],
  ['p4d', { gpu: ['A100', 40], sizes: { '24xlarge': [96, 1152, 8] } }],
  ['p5', { gpu: ['H100', 80], sizes: { '4xlarge': [16, 256, 1], '48xlarge': [192, 2048, 8] } }],
]);

/** By the family's letters, unless its whole name is here. */
const GIB_PER_VCPU = new Map(
  Object.entries({ a: 2, c: 2, d: 8, g: 4, i: 8, inf: 2, m: 4, p: 8, r: 8, t: 4, x: 16, z: 8 }).concat(
    Object.entries({ c4: 1.875, c5n: 2.625, i3: 7.625, r4: 7.625 }),
  ),
);
const MULTIPLES = [2, 3, 4, 6, 8, 9, 10, 12, 16, 18, 24, 32, 48, 96];
const COMMON_FAMILIES = 'c5 c6a c6g c6i c7g c7i m5 m5a m6a m6g m6i m7g m7i r5 r6a r6g r6i r7g r7i'.split(' ');
const COMMON_SIZES = ['large', 'xlarge', '2xlarge', '4xlarge', '8xlarge', '12xlarge', '16xlarge'];

/** Derived from the name, so that a family newer than this code works too. */
export function instanceTypeOf(name: string): InstanceType | undefined {
  const parts = /^(([a-z]+)([1-9]\d?)([a-z]{0,4})(?:-flex)?)\.([a-z0-9-]+)$/.exec(name);
  if (!parts) return undefined;
  const [, family = '', letters = '', generation, options = '', size = ''] = parts;
  const arm = letters === 'a' || options.startsWith('g');

  const listed = LISTED.get(family);
  const shape = listed
    ? new Map(Object.entries(listed.sizes)).get(size)
    : regularShape(family, letters, vCpusOf(size, arm, Number(generation), options));
  if (!shape) return undefined;
  const [vCpus, memoryGib, count] = shape;
  const [model, gpuGib, maker = 'NVIDIA'] = listed?.gpu ?? ['Generic', 16];
  return {
    name,
    vCpus,
    memoryMib: memoryGib * 1024,
    architecture: arm ? 'arm64' : 'x86_64',
    gpu: count ? { maker, model, count, memoryMib: gpuGib * 1024 } : undefined,
  };
}

/** What a listing shows. Any other name that `instanceTypeOf` understands can be asked for. */
export function commonInstanceTypes(): InstanceType[] {
  return [
    ...COMMON_FAMILIES.flatMap((family) => COMMON_SIZES.map((size) => `${family}.${size}`)),
    ...[...LISTED].flatMap(([family, { sizes }]) => Object.keys(sizes).map((size) => `${family}.${size}`)),
  ].flatMap((name) => instanceTypeOf(name) ?? []);
}

function regularShape(family: string, letters: string, vCpus: number | undefined): Shape | undefined {
  const ratio = GIB_PER_VCPU.get(family) ?? GIB_PER_VCPU.get(letters);
  if (!ratio || !vCpus) return undefined;
  return [vCpus, vCpus * ratio, letters === 'g' || letters === 'p' ? 1 : 0];
}

function vCpusOf(size: string, arm: boolean, generation: number, options: string): number | undefined {
  if (size === 'medium') return arm || generation >= 7 ? 1 : undefined;
  if (size === 'large') return 2;
  if (size === 'xlarge') return 4;
  if (size === 'metal') return arm ? 64 : generation < 6 ? 96 : options.startsWith('a') ? 192 : 128;
  const [, plain, metal] = /^(?:([1-9]\d?)xlarge|metal-([1-9]\d?)xl)$/.exec(size) ?? [];
  const multiple = Number(plain ?? metal);
  return MULTIPLES.includes(multiple) ? multiple * 4 : undefined;
}
