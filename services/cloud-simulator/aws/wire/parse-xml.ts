import type { Param, Params } from '../../core/request-log.js';

const LISTS = new Set(['Changes', 'AddTags', 'RemoveTagKeys', 'ResourceRecords']);
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
const TOKEN = /<(?<closes>\/?)(?<name>\w+)[^<>]*?(?<empty>\/?)>|<[^<>]*>|(?<text>[^<]+)/g;

interface Element {
  name: string;
  text: string;
  children: [name: string, value: Param][];
}

/** The root's children. It reads as much XML as Route 53's requests use: elements and text. */
export function parseXmlBody(body: string): Params {
  const document: Element = { name: '', text: '', children: [] };
  const open: Element[] = [];
  for (const { groups: { closes, name, empty, text } = {} } of body.matchAll(TOKEN)) {
    if (text) (open.at(-1) ?? document).text += text;
    if (name && !closes) open.push({ name, text: '', children: [] });
    const closed = closes || empty ? open.pop() : undefined;
    if (closed) (open.at(-1) ?? document).children.push([closed.name, contentOf(closed)]);
  }
  const root = document.children[0]?.[1];
  return typeof root === 'object' && !Array.isArray(root) ? root : {};
}

function contentOf({ name, text, children }: Element): Param {
  if (LISTS.has(name)) return children.map(([, value]) => value);
  if (children.length > 0) return Object.fromEntries(children);
  return text.replace(/&(?:(\w+)|#(\d{1,5}|x[\da-f]{1,4}));/gi, (whole, named: string, code?: string) =>
    code ? String.fromCodePoint(Number(`0${code}`)) : (ENTITIES[named] ?? whole),
  );
}
