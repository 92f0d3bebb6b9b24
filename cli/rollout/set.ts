import type { Revision } from '../../libs/gen/drover/v1/controller.js';
import { ROLLING_UPDATE, rollsOut, SetOption } from '../../libs/resources/set-options.js';
import { UserError } from '../../libs/util/errors.js';
import { type Controller, getObject } from '../client/controller.js';
import { refOf, type ServedObject } from '../client/served.js';
import { isNamed, notFoundMessage, parseTargets } from '../client/targets.js';
import type { GlobalOptions } from '../options.js';
import { qualifiedName } from '../output/objects.js';

export async function readSet(
  controller: Controller,
  args: string[],
  options: GlobalOptions,
): Promise<ServedObject> {
  const [target, ...others] = parseTargets(args, options);
  if (!target || !isNamed(target) || others.length > 0)
    throw new UserError('give one set: machineset NAME, or machineset/NAME');
  if (target.kind !== 'MachineSet')
    throw new UserError(`only a MachineSet has rollouts, not a ${target.kind}`);
  const set = await getObject(controller, target);
  if (!set) throw new UserError(notFoundMessage(target));
  return set;
}

export const nameOfSet = ({ kind, metadata }: ServedObject) => qualifiedName(kind, metadata.name);

export function notOptedIn({ metadata: { name, annotations = {} } }: ServedObject): string | undefined {
  if (rollsOut(annotations)) return undefined;
  return `machineset/${name} has not opted in to rollouts, so no Machine of it is replaced; annotate it with ${SetOption.strategy}=${ROLLING_UPDATE}`;
}

export async function readRevisions(controller: Controller, set: ServedObject): Promise<Revision[]> {
  const revisions: Revision[] = [];
  for await (const { revision } of controller.listRevisions({ machineSet: refOf(set) }))
    if (revision) revisions.push(revision);
  return revisions;
}

export function compactionNote([first]: Revision[]): string | undefined {
  if (!first?.compacted) return undefined;
  return `the history before ${new Date(first.time).toISOString()} has been compacted, and any earlier templates with it`;
}

export function findRevision(revisions: Revision[], wanted: number): Revision {
  const found = revisions.find(({ number }) => number === wanted);
  if (found) return found;
  const known = `there is no revision ${wanted}, only ${revisions.map(({ number }) => number).join(', ')}`;
  throw new UserError([known, compactionNote(revisions)].filter(Boolean).join('; '));
}
