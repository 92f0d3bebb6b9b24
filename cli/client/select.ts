import { UserError } from '../../libs/util/errors.js';
import type { SelectOptions } from '../options.js';
import { fail, note } from '../terminal.js';
import { type Controller, getObject, listObjects } from './controller.js';
import type { ServedObject } from './served.js';
import { isNamed, notFoundMessage, parseTargets, type Target } from './targets.js';

/** What the arguments or the `-f` files name. */
export async function readTargets(args: string[], options: SelectOptions): Promise<Target[]> {
  if (!options.filename) return parseTargets(args, options);
  if (options.fieldSelector) throw new UserError('--filename cannot be combined with --field-selector');
  if (args.length > 0 || options.selector || options.all || options.allNamespaces) {
    throw new UserError(
      '--filename cannot be combined with a kind, a name, --selector, --all or --all-namespaces',
    );
  }
  const { readManifests } = await import('../input/manifests.js');
  const { formatProblem } = await import('../input/problem.js');
  return (await readManifests(options)).flatMap(({ kind, namespace, name, locate }) => {
    if (name) return { kind, namespace, name };
    fail(formatProblem(locate({ path: ['metadata', 'name'], message: 'is required to find the object' })));
    return [];
  });
}

/** A bare kind is more likely a forgotten name than a wish to change everything. */
export function requireExplicit(targets: Target[], { all, selector, namespace }: SelectOptions): void {
  if (!targets.every((target) => isNamed(target) || target.fields?.length) && !all && !selector?.trim())
    throw new UserError('give a name, --selector or --all');
  // Likewise an unset shell variable, which would lead to the default namespace, where most Machines are.
  if (namespace === '' && targets.some((target) => target.namespace))
    throw new UserError('--namespace is empty; name a namespace, or leave the flag out');
}

/** Reports each name that is not found, and goes on. */
export async function selectObjects(
  controller: Controller,
  targets: Target[],
  { ignoreNotFound }: SelectOptions,
): Promise<ServedObject[]> {
  const found: ServedObject[][] = [];
  for (const target of targets) {
    if (!isNamed(target)) {
      found.push(await listObjects(controller, target));
      continue;
    }
    const object = await getObject(controller, target);
    if (object) found.push([object]);
    else if (!ignoreNotFound) fail(notFoundMessage(target));
  }
  return found.flat();
}

export function noteNoneFound(targets: Target[], { ignoreNotFound }: SelectOptions): void {
  if (ignoreNotFound || targets.every(isNamed)) return;
  const namespace = targets.find((target) => target.namespace)?.namespace;
  note(namespace ? `No resources found in ${namespace} namespace.` : 'No resources found');
}
