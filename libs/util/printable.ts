// Text from a cloud, a cluster or a file must not steer the terminal that shows it.

/** Control characters, line separators, and the marks that change the direction of text. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029\ufeff\ufffe\uffff]/gu;

/** Several times as fast, and nearly all text fails it. */
const BEYOND_ASCII = /[^ -~]/;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** One line that cannot move the cursor or pose as another line. */
export function printable(text: string): string {
  return BEYOND_ASCII.test(text) ? text.replace(UNPRINTABLE, escaped) : text;
}

/** Like `printable`, but line breaks stay. Its escapes are also those of JSON and of quoted YAML. */
export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

/** Makes each text in plain data printable. What needs no change is shared, not copied. */
export function printableData<T>(data: T): T {
  if (typeof data === 'string') return printable(data) as T;
  if (typeof data !== 'object' || data === null) return data;
  let result: T = data;
  for (const key in data) {
    const member = printableData(data[key]);
    if (member !== data[key])
      result = Object.assign(Array.isArray(data) ? [] : {}, result, { [key]: member });
  }
  return result;
}
