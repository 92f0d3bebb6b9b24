import { expect, test } from 'vitest';
import { capacityOf } from './capacity.js';

const made = (Manufacturer) => ({ GpuInfo: { Gpus: [{ Manufacturer, Count: 8 }] } });

test.each([
  [made('NVIDIA'), 8, undefined],
  [made('AMD'), 8, 'amd.com/gpu'],
  [made('Habana'), 8, 'habana.ai/gaudi'],
  [{ NeuronInfo: { NeuronDevices: [{ Count: 6 }] } }, 6, 'aws.amazon.com/neuron'],
  [{}, 0, undefined],
])('an instance type with %j has %i of %s', (info, count, resource) => {
  const { gpus, gpuResource } = capacityOf(info);
  expect([gpus, gpuResource]).toEqual([count, resource]);
});
