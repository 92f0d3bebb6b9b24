// The kinds, names and namespaces that could come next. Names come from the running controller.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ObjectRef } from '../../libs/gen/drover/v1/cloud.js';
import { findKind, KINDS } from '../../libs/resources/kinds.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import type { Typed } from './words.js';

const PATIENCE_MS = 2000;

const ALL = Object.values(KINDS);
const BESIDES: Record<string, string[]> = { get: ['removals', 'strays'], explain: ['node', 'pod'] };

/** A shell waits for this, so a Drover that is away or slow gives no names and no error. */
async function refsOf(kind: string, namespace: string, { values }: Typed): Promise<ObjectRef[]> {
  const { withController } = await import('../client/controller.js');
  const found: ObjectRef[][] = [];
  const read = withController(values, async (controller) => {
    for await (const { refs } of controller.listObjects({ kind, namespace, refsOnly: true }))
      found.push(refs);
  });
  await Promise.race([read.catch(() => {}), sleep(PATIENCE_MS, undefined, { ref: false })]);
  return found.flat();
}

async function namesOf(kindText: string, typed: Typed): Promise<string[]> {
  const kinds = kindText.split(',').flatMap((each) => findKind(each)?.kind ?? []);
  const namespace = typed.values.namespace || DEFAULT_NAMESPACE;
  const refs = await Promise.all(kinds.map((kind) => refsOf(kind, namespace, typed)));
  return refs.flat().map(({ name }) => name);
}

export async function namespacesFor(typed: Typed): Promise<string[]> {
  const refs = await Promise.all(['MachineSet', 'Machine'].map((kind) => refsOf(kind, '', typed)));
  return [...new Set([DEFAULT_NAMESPACE, ...refs.flat().map(({ namespace }) => namespace)])];
}

export const kindNames = () => ALL.map(({ plural }) => plural);

/** For a command whose arguments are `KIND NAME...` or `KIND/NAME...`. Empty for any other. */
export async function objectsFor(typed: Typed): Promise<string[]> {
  const { command, operands, last } = typed;
  const takes = /^(object|set)s?$/.exec(command.registeredArguments[0]?.name() ?? '')?.[1];
  if (!takes) return [];
  const [kind = '', name] = last.split('/');
  if (name !== undefined) return (await namesOf(kind, typed)).map((each) => `${kind}/${each}`);
  const [first] = operands;
  if (first !== undefined && !first.includes('/'))
    return (await namesOf(first, typed)).filter((each) => !operands.includes(each));
  if (takes === 'set') return ['machineset'];
  const own = command.name() === 'get' ? kindNames() : ALL.map(({ singular }) => singular);
  const earlier = last.slice(0, last.lastIndexOf(',') + 1);
  return [...own, ...(BESIDES[command.name()] ?? [])].map((each) => earlier + each);
}
