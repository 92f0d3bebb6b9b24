import { expect, test, vi } from 'vitest';
import { CloudFailure } from '../../../libs/cloud-call/failure.js';
import { ErrorCause, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { LooseDisks } from './loose-disks.js';

const vms = new Map();
const failing = (error) => vi.fn(() => Promise.reject(new CloudFailure({ message: 'no', ...error })));

test('a list that fails says so, keeps the last disks, and is tried again', async () => {
  const loose = new LooseDisks({ now: () => 0 });
  await loose.read(vms, true, async () => [{ name: 'free' }, { name: 'used', managedBy: 'vm' }]);
  const list = failing({ errorClass: ErrorClass.TRANSIENT, code: 'InternalError' });
  expect(await loose.read(vms, true, list)).toMatchObject({
    disks: [{ name: 'free' }],
    error: { code: 'InternalError' },
  });
  expect(await loose.read(vms, true, async () => [])).toEqual({ disks: [], at: 0 });
});

test('a denial is told at each resync, and costs one call', async () => {
  const loose = new LooseDisks({ now: () => 0 });
  const diagnosis = { cause: ErrorCause.NOT_PERMITTED, fields: [] };
  const list = failing({ errorClass: ErrorClass.AUTH, code: 'AuthorizationFailed', diagnosis });
  const reads = [await loose.read(vms, false, list), await loose.read(vms, false, list)];
  expect(reads.map(({ error }) => error?.code)).toEqual(['AuthorizationFailed', 'AuthorizationFailed']);
  expect(list).toHaveBeenCalledOnce();
});
