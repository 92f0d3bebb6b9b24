import { type Identity, identify } from '../../libs/resources/identify.js';
import { UserError } from '../../libs/util/errors.js';
import { type JsonObject, textAt, withValueAt } from '../../libs/util/json.js';
import { fail } from '../terminal.js';
import { type InputObject, readInput } from './objects.js';
import { formatProblem } from './problem.js';

interface FileOptions {
  filename?: string[];
  recursive?: boolean;
  namespace?: string;
}

export interface InputManifest extends Identity {
  /** With its namespace filled in. */
  value: JsonObject;
  locate: InputObject['locate'];
}

/** The objects of Drover's kinds in the files. Each fault is reported, and makes the command fail at its end. */
export async function readManifests({
  filename = [],
  recursive,
  namespace,
}: FileOptions): Promise<InputManifest[]> {
  const { objects, problems } = await readInput(filename, recursive ?? false);
  if (objects.length === 0 && problems.length === 0) throw new UserError('the input holds no objects');
  for (const problem of problems) fail(formatProblem(problem));
  return objects.flatMap((object) => place(object, namespace) ?? []);
}

function place({ value, locate }: InputObject, asked: string | undefined): InputManifest | undefined {
  const identity = identify(value);
  if ('errors' in identity) {
    for (const error of identity.errors) fail(formatProblem(locate(error)));
    return undefined;
  }
  const path = ['metadata', 'namespace'];
  const written = textAt(value, ...path);
  const namespace = identity.namespace && (asked || identity.namespace);
  if (namespace && written && written !== namespace) {
    fail(formatProblem(locate({ path, message: `is "${written}", but --namespace says "${namespace}"` })));
    return undefined;
  }
  return {
    ...identity,
    namespace,
    value: withValueAt(value as JsonObject, path, namespace || undefined),
    locate,
  };
}
