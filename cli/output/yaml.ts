import { Document, Scalar, visit } from 'yaml';
import { printableLines } from '../../libs/util/printable.js';
import { resolvePlain } from '../input/scalars.js';

/** YAML 1.1 gives `<<` and `=` a meaning, and a block cannot hold every kind of white space. */
function needsQuotes(text: string): boolean {
  const awkward = /^(<<|=)$|^\s|\s\n/.test(text) || printableLines(text) !== text;
  return awkward || typeof resolvePlain(text) !== 'string';
}

/** Reads back the same under YAML 1.1, which kubectl speaks, and 1.2. */
export function formatYaml(value: unknown): string {
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === 'string' && needsQuotes(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return printableLines(document.toString({ indentSeq: false, lineWidth: 0, doubleQuotedAsJSON: true }));
}
