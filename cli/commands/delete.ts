import { Cascade } from '../../libs/gen/drover/v1/controller.js';
import { ObjectsDefinition } from '../../libs/gen/drover/v1/objects.js';
import { UserError } from '../../libs/util/errors.js';
import { describeFailure, isNotFound, isRefusal, withController, withService } from '../client/controller.js';
import { noteNoneFound, readTargets, requireExplicit, selectObjects } from '../client/select.js';
import { type Ref, refOf } from '../client/served.js';
import type { ChangeOptions, SelectOptions } from '../options.js';
import { qualifiedKind } from '../output/objects.js';
import { fail, print } from '../terminal.js';
import { waitUntilGone } from '../wait/wait.js';
import { confirmIfLarge } from './confirm.js';

const CASCADES = { background: Cascade.BACKGROUND, foreground: Cascade.FOREGROUND, orphan: Cascade.ORPHAN };

interface DeleteOptions extends SelectOptions, ChangeOptions {
  cascade: keyof typeof CASCADES;
}

export async function runDelete(args: string[], options: DeleteOptions): Promise<void> {
  const targets = await readTargets(args, options);
  if (targets.length === 0) return;
  requireExplicit(targets, options);

  await withController(options, async (controller) => {
    const objects = (await selectObjects(controller, targets, options)).map(refOf);
    if (objects.length === 0) noteNoneFound(targets, options);
    const cascade = CASCADES[options.cascade];
    await requireAllDeletable(objects, cascade, options);
    await confirmIfLarge(
      objects.map((object) => ({ $case: 'delete', value: { object: { uid: '', ...object }, cascade } })),
      options,
    );
    const deleted: Ref[] = [];
    for (const object of objects) {
      const line = `${qualifiedKind(object.kind)} "${object.name}" deleted`;
      if (options.dryRun !== 'none') {
        print(`${line} (dry run)`);
        continue;
      }
      try {
        await controller.delete({ object, cascade });
      } catch (error) {
        if (!isRefusal(error)) throw error;
        // It was there a moment ago, and may have gone with its owner, but then nothing was orphaned.
        if (!isNotFound(error) || cascade === Cascade.ORPHAN) {
          fail(describeFailure(error));
          continue;
        }
      }
      print(line);
      deleted.push(object);
    }
    if (options.wait) await waitUntilGone(controller, deleted, options.timeout);
  });
}

/** Deleting what is allowed of a selection would take one control plane Machine of three, and then stop. */
async function requireAllDeletable(objects: Ref[], cascade: Cascade, options: DeleteOptions): Promise<void> {
  const { refusals, refused } = await withService(ObjectsDefinition, options, (service) =>
    service.checkRemovals({ objects, cascade, dryRun: options.dryRun !== 'none' }),
  );
  if (refused === 0) return;
  for (const { message } of refusals) fail(message);
  throw new UserError(`nothing was deleted, since ${refused} of ${objects.length} may not be`);
}
