import { expect, test } from 'vitest';
import { decodeCommit } from '../../libs/eventlog/commits.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { admitApply } from '../../libs/resources/admission.js';
import { lastApplied } from '../../libs/resources/apply.js';
import { manifestOf } from '../../services/machine-controller/commands/changes.js';
import { loadRecording } from './recording.js';

test("the file of each Machine and set that 0.1.0 stored still gives the object's providerSpec", () => {
  const [fleet, clouds] = [new Fleet(), new Set()];
  const specOf = ({ spec }) => (spec.template?.spec ?? spec).providerSpec.value;
  for (const [index, { data }] of loadRecording('0.1.0').messages.entries()) {
    const stored = decodeCommit(data, index + 1);
    const { object } = stored.commit;
    const isNew = ['Machine', 'MachineSet'].includes(object.kind) && !fleet.get(object);
    fleet.apply(stored);
    const current = isNew && manifestOf(fleet.get(object));
    const file = current && lastApplied(current);
    if (!file?.spec) continue;
    const { manifest, errors } = admitApply(file, { current, deleting: false, strict: false });
    expect(errors).toEqual([]);
    expect(specOf(manifest)).toEqual(specOf(current));
    clouds.add(specOf(current).kind);
  }
  expect(clouds.size).toBe(2);
});
