import { parseFieldSelector } from '../../libs/resources/field-selector.js';
import { findKind, KINDS, type KindInfo } from '../../libs/resources/kinds.js';
import { parseSelector } from '../../libs/resources/selector.js';
import { nearestName } from '../../libs/schema/nearest.js';
import { DEFAULT_NAMESPACE } from '../../libs/schema/well-known.js';
import { UserError } from '../../libs/util/errors.js';
import type { SelectOptions } from '../options.js';
import type { ListQuery } from './controller.js';
import type { Ref } from './served.js';

/** One object by name, or all of a kind that match. */
export type Target = Ref | ListQuery;

export const isNamed = (target: Target): target is Ref => 'name' in target;

/** Reads `KIND[,KIND...] [NAME...]` or `KIND/NAME...`. */
export function parseTargets(args: string[], options: SelectOptions): Target[] {
  const [first, ...names] = args;
  if (first === undefined) throw new UserError(`name a kind: ${plurals().join(', ')}`);
  const { selector = '', fieldSelector = '', all, allNamespaces } = options;
  parseSelector(selector);
  const namespaceOf = ({ namespaced }: KindInfo) =>
    namespaced && !allNamespaces ? options.namespace || DEFAULT_NAMESPACE : '';

  const named = (kind: KindInfo, name: string): Ref => {
    if (name === '') throw new UserError('a name must not be empty');
    if (selector || all)
      throw new UserError(`a name cannot be combined with ${all ? '--all' : '--selector'}`);
    if (fieldSelector) throw new UserError('a name cannot be combined with --field-selector');
    if (allNamespaces && kind.namespaced)
      throw new UserError('a name cannot be combined with --all-namespaces');
    return { kind: kind.kind, namespace: namespaceOf(kind), name };
  };

  if (args.some((arg) => arg.includes('/'))) {
    return args.map((arg) => {
      const [kind = '', name, ...extra] = arg.split('/');
      if (name !== undefined && extra.length === 0) return named(kindOf(kind), name);
      throw new UserError(`give either KIND NAME... or KIND/NAME..., not "${args.join(' ')}"`);
    });
  }
  return [...new Set(first.split(',').map((each) => kindOf(each)))].flatMap<Target>((kind) =>
    names.length > 0
      ? names.map((name) => named(kind, name))
      : {
          kind: kind.kind,
          namespace: namespaceOf(kind),
          labelSelector: selector,
          ...(fieldSelector && { fields: parseFieldSelector(fieldSelector, kind.kind) }),
        },
  );
}

const plurals = () => Object.values(KINDS).map(({ plural }) => plural);

/** `others` are what the command takes besides Drover's kinds. */
export function kindOf(text: string, others: string[] = []): KindInfo {
  const kind = findKind(text);
  if (kind) return kind;
  const known = [...plurals(), ...others];
  const nearest = nearestName(text, known);
  const hint = `${nearest ? `the nearest is "${nearest}", and ` : ''}there are ${known.join(', ')}`;
  throw new UserError(`Drover has no kind "${text}"; ${hint}`);
}

export function notFoundMessage({ kind, namespace, name }: Ref): string {
  const { plural, group } = KINDS[kind];
  return `${plural}.${group} "${name}" not found${namespace ? ` in namespace ${namespace}` : ''}`;
}
