import { XMLParser } from 'fast-xml-parser';
import type { Param, Params } from '../../core/request-log.js';

const LISTS = new Set(['Changes', 'AddTags', 'RemoveTagKeys', 'ResourceRecords']);

/** Text, or one element under its name. */
type XmlNode = Record<string, XmlNode[] | string>;

const parser = new XMLParser({
  preserveOrder: true,
  ignorePiTags: true,
  parseTagValue: false,
  trimValues: false,
  // Without this, numeric references such as &#x22; stay as they are.
  htmlEntities: true,
});

/** The children of the root of a Route 53 request. A body that is not XML has none. */
export function parseXmlBody(body: string): Params {
  try {
    const root = elementsOf(parser.parse(body))[0]?.[1];
    return typeof root === 'object' && !Array.isArray(root) ? root : {};
  } catch {
    return {};
  }
}

function elementsOf(nodes: XmlNode[]): [name: string, value: Param][] {
  return nodes
    .flatMap((node) => Object.entries(node))
    .flatMap(([name, content]) => (Array.isArray(content) ? [[name, contentOf(name, content)]] : []));
}

function contentOf(name: string, nodes: XmlNode[]): Param {
  const children = elementsOf(nodes);
  if (LISTS.has(name)) return children.map(([, value]) => value);
  return children.length > 0 ? Object.fromEntries(children) : nodes.map((node) => node['#text']).join('');
}
