import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isKindName } from '../../../libs/resources/kinds.js';
import { printableLines } from '../../../libs/util/printable.js';
import type { Prose, Ref } from './contract.js';

/** A command in backticks, or a possible name with the possible kind before it. */
const MARK = /`([^`]+)`|(?<![\w./-])(?:([A-Z][A-Za-z]+) )?([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)(?![\w/-])/g;
const USUAL_KINDS = ['Machine', 'MachineSet', 'MachineDisruptionBudget', 'MachineHealthCheck', 'Network'];
/** The cluster's own, which may share a name with one of Drover's. */
const FOREIGN_KINDS = ['Node', 'Pod', 'PodDisruptionBudget'];

/** Turns the names of live objects into links. The text is otherwise as it was. */
export function proseOf(sentence: string, namespace: string, fleet: Fleet): Prose {
  const text = printableLines(sentence);
  const prose: Prose = [];
  let end = 0;
  for (const { 0: whole, 1: code, 2: word = '', 3: name = '', index } of text.matchAll(MARK)) {
    const link = code ? undefined : objectNamed(word, name, namespace, fleet);
    const part = code ? { code } : link && { link };
    if (!part) continue;
    prose.push(text.slice(end, code ? index : index + whole.length - name.length), part);
    end = index + whole.length;
  }
  return [...prose, text.slice(end)].filter((part) => part !== '');
}

function objectNamed(word: string, name: string, namespace: string, fleet: Fleet): Ref | undefined {
  if (FOREIGN_KINDS.includes(word)) return undefined;
  // Without its kind, a name that could be an English word or a number is taken for one.
  const kinds = isKindName(word) ? [word] : /[a-z].*-/.test(name) ? USUAL_KINDS : [];
  return kinds
    .flatMap((kind) => [namespace, ''].map((namespace) => ({ kind, namespace, name })))
    .find((ref) => fleet.get(ref));
}
