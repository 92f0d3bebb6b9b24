type XmlValue = string | number | boolean | undefined | readonly XmlValue[] | XmlFields;
export interface XmlFields {
  readonly [element: string]: XmlValue;
}

const SPECIAL = /[&<>"\p{Cc}]/u;
const EVERY_SPECIAL = new RegExp(SPECIAL, 'gu');
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

function escapeText(text: string): string {
  if (!SPECIAL.test(text)) return text;
  return text.replace(EVERY_SPECIAL, (char) => ENTITIES[char] ?? `&#${char.charCodeAt(0)};`);
}

/** Undefined fields are left out. Each entry of a list becomes an element named `item`, or by it. */
export function xmlDocument(
  root: string,
  namespace: string | undefined,
  fields: XmlFields,
  item: string | ((list: string) => string),
): string {
  const content = (value: XmlValue, element: string): string => {
    if (typeof value === 'string') return escapeText(value);
    if (typeof value !== 'object') return String(value);
    if (isList(value)) {
      const name = typeof item === 'string' ? item : item(element);
      return value.map((entry) => `<${name}>${content(entry, name)}</${name}>`).join('');
    }
    let text = '';
    for (const name in value) {
      if (value[name] !== undefined) text += `<${name}>${content(value[name], name)}</${name}>`;
    }
    return text;
  };
  const attributes = namespace ? ` xmlns="${namespace}"` : '';
  return `<?xml version="1.0" encoding="UTF-8"?>\n<${root}${attributes}>${content(fields, root)}</${root}>`;
}

const isList = (value: XmlValue): value is readonly XmlValue[] => Array.isArray(value);
