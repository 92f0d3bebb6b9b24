import { excessOfScale } from '../../libs/resources/copies.js';
import type { MachineSetSpec } from '../../libs/resources/machine-set.js';
import { UserError } from '../../libs/util/errors.js';
import { describeFailure, isRefusal, withController } from '../client/controller.js';
import { readTargets, requireExplicit, selectObjects } from '../client/select.js';
import { type Ref, refOf } from '../client/served.js';
import { isNamed } from '../client/targets.js';
import type { ChangeOptions, SelectOptions } from '../options.js';
import { qualifiedName } from '../output/objects.js';
import { fail, print, warn } from '../terminal.js';
import { waitUntilProvisioned } from '../wait/wait.js';
import { confirmIfLarge } from './confirm.js';

interface ScaleOptions extends SelectOptions, ChangeOptions {
  replicas: number;
}

export async function runScale(args: string[], options: ScaleOptions): Promise<void> {
  const given = await readTargets(args, options);
  const targets = given.filter(({ kind }) => kind === 'MachineSet');
  // A file may hold a set beside its autoscaler.
  if (targets.length === 0 || (targets.length < given.length && !options.filename)) {
    throw new UserError('only a MachineSet can be scaled');
  }
  requireExplicit(targets, options);

  await withController(options, async (controller) => {
    const objects = await selectObjects(controller, targets, options);
    const sets = objects.map(refOf);
    if (sets.length === 0 && !targets.every(isNamed)) throw new UserError('no MachineSet matches');
    await confirmIfLarge(
      sets.map((set) => ({
        $case: 'scale',
        value: { machineSet: { uid: '', ...set }, replicas: options.replicas },
      })),
      options,
    );
    const scaled: Ref[] = [];
    for (const object of objects) {
      const machineSet = refOf(object);
      const name = qualifiedName(machineSet.kind, machineSet.name);
      if (options.dryRun !== 'none') {
        const excess = excessOfScale(object.spec as MachineSetSpec, options.replicas);
        if (excess) fail(`${name} cannot be scaled: ${excess}`);
        else print(`${name} scaled (dry run)`);
        continue;
      }
      try {
        const { warnings } = await controller.scale({ machineSet, replicas: options.replicas });
        for (const warning of warnings) warn(warning);
        print(`${name} scaled`);
        scaled.push(machineSet);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        fail(describeFailure(error));
      }
    }
    if (options.wait) await waitUntilProvisioned(controller, scaled, options.timeout);
  });
}
