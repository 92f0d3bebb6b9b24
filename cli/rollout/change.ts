// Each command sends one patch, which the controller applies to the set as it is then. So no other change is lost.

import { ObjectsDefinition, WriteMethod } from '../../libs/gen/drover/v1/objects.js';
import { SetOption } from '../../libs/resources/set-options.js';
import { UserError } from '../../libs/util/errors.js';
import { type Controller, osUser, withController, withService } from '../client/controller.js';
import { refOf, type ServedObject } from '../client/served.js';
import type { GlobalOptions } from '../options.js';
import { print, warn } from '../terminal.js';
import { compactionNote, findRevision, nameOfSet, notOptedIn, readRevisions, readSet } from './set.js';

interface RolloutOptions extends GlobalOptions {
  dryRun: 'none' | 'client' | 'server';
  toRevision?: number;
}

interface SetPatch {
  /** Follows the set's name. */
  outcome: string;
  /** A list is a JSON patch, and a map a merge patch. None if nothing is to change. */
  patch?: object;
  warning?: string | undefined;
}

export const pause = changing((set) =>
  isMarkedPaused(set)
    ? { outcome: 'is already paused' }
    : { outcome: 'paused', patch: { metadata: { annotations: { [SetOption.paused]: 'true' } } } },
);

export const resume = changing((set) =>
  isMarkedPaused(set)
    ? { outcome: 'resumed', patch: { metadata: { annotations: { [SetOption.paused]: null } } } }
    : { outcome: 'is not paused' },
);

export const restart = changing((set) => {
  const refusal = notOptedIn(set);
  if (refusal) throw new UserError(refusal);
  const annotations = { [SetOption.revision]: new Date().toISOString() };
  return {
    outcome: 'restarted',
    patch: { spec: { template: { metadata: { annotations } } } },
    warning: whilePaused(set),
  };
});

export const undo = changing(async (set, controller, { toRevision }) => {
  const revisions = await readRevisions(controller, set);
  const wanted = toRevision ? findRevision(revisions, toRevision) : revisions.at(-2);
  const current = revisions.at(-1);
  if (!wanted || !current)
    throw new UserError(
      ['the set has no earlier template', compactionNote(revisions)].filter(Boolean).join('; '),
    );
  if (wanted.templateJson === current.templateJson)
    return { outcome: `skipped rollback (its template is that of revision ${wanted.number} already)` };
  return {
    outcome: `rolled back to revision ${wanted.number}`,
    patch: [
      { op: 'test', path: '/spec/template', value: JSON.parse(current.templateJson) },
      { op: 'replace', path: '/spec/template', value: JSON.parse(wanted.templateJson) },
    ],
    warning: notOptedIn(set) ?? whilePaused(set),
  };
});

const isMarkedPaused = ({ metadata }: ServedObject) => metadata.annotations?.[SetOption.paused] === 'true';

function whilePaused(set: ServedObject): string | undefined {
  return isMarkedPaused(set)
    ? 'the set is paused, so no Machine is replaced before "drover rollout resume"'
    : undefined;
}

function changing(
  decide: (
    set: ServedObject,
    controller: Controller,
    options: RolloutOptions,
  ) => SetPatch | Promise<SetPatch>,
) {
  return (args: string[], options: RolloutOptions): Promise<void> =>
    withController(options, async (controller) => {
      const set = await readSet(controller, args, options);
      const { outcome, patch, warning } = await decide(set, controller, options);
      if (patch && options.dryRun !== 'client') await send(set, patch, options);
      if (warning) warn(warning);
      print(`${nameOfSet(set)} ${outcome}${patch && options.dryRun !== 'none' ? ' (dry run)' : ''}`);
    });
}

async function send(set: ServedObject, patch: object, options: RolloutOptions): Promise<void> {
  const { refusal, warnings } = await withService(ObjectsDefinition, options, (objects) =>
    objects.write({
      object: refOf(set),
      method: Array.isArray(patch) ? WriteMethod.JSON_PATCH : WriteMethod.MERGE_PATCH,
      bodyJson: JSON.stringify(patch),
      actor: osUser(),
      fieldManager: 'drover-rollout',
      dryRun: options.dryRun === 'server',
    }),
  );
  for (const warning of warnings) warn(warning);
  if (!refusal) return;
  // The only operation of a patch that can fail by itself is undo's test. A refused template has causes.
  const overtaken = Array.isArray(patch) && refusal.reason === 'Invalid' && refusal.causes.length === 0;
  throw new UserError(
    overtaken
      ? 'the template has just been changed by someone else, so nothing was undone; see "drover rollout history"'
      : refusal.message,
  );
}
