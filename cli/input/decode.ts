import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { InputError } from './problem.js';

/** The decoder puts U+FFFD in place of bytes that are no text. */
const FAULTS = [
  ['\0', 'holds a zero byte; if it is UTF-16, save it with a byte order mark, or as UTF-8'],
  ['\ufffd', 'not valid UTF-8 or UTF-16 text, or it holds the mark of a lost character; save it as UTF-8'],
] as const;

/** Gives text with `\n` line ends and no byte order marks, which files joined by `cat` have in the middle. */
export function decode(bytes: Uint8Array): string {
  const text = legacyHookDecode(bytes).replace(/\r\n?/g, '\n');
  for (const [character, fault] of FAULTS) {
    const index = text.indexOf(character);
    if (index >= 0) throw new InputError(fault, text.slice(0, index).split('\n').length);
  }
  return text.replace(/(?<![^\n])\ufeff/g, '');
}
