export interface ObjectName {
  kind: string;
  namespace: string;
  name: string;
}

const PLAIN = /^[A-Za-z0-9-]+$/;

/** Escaping is slow, and each Machine's view looks up its account's key. */
const escaped = new Map<string, string>();
const REMEMBERED = 256;

/** Makes any text one subject token: dots, wildcards and spaces lose their meaning. */
export function escapeToken(text: string): string {
  if (text === '') return '_';
  if (PLAIN.test(text)) return text;
  const known = escaped.get(text);
  if (known) return known;
  const token = text.replace(/[^A-Za-z0-9-]/gu, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
  if (escaped.size >= REMEMBERED) escaped.clear();
  escaped.set(text, token);
  return token;
}

/** Identifies a name, in memory and at the end of its LOG and WAKE subjects. */
export function keyOf({ kind, namespace, name }: ObjectName): string {
  return `${escapeToken(kind)}.${escapeToken(namespace)}.${escapeToken(name)}`;
}

/** The name of which `key` was made. */
export function nameIn(key: string): string {
  const token = key.slice(key.lastIndexOf('.') + 1);
  return token === '_' ? '' : decodeURIComponent(token);
}
