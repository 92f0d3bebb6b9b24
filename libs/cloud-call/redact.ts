import { printable } from '../util/printable.js';

const MAX_MESSAGE_LENGTH = 1000;
/** Anything shorter is a placeholder such as "test", and hiding it would garble ordinary words. */
const SHORTEST_SECRET = 8;
/** A cloud may echo only the start or the end of a long value. */
const SHORTEST_FRAGMENT = 20;

/** Makes a cloud's message fit for the log: bounded, on one printable line, and with no part of a secret. */
export function redact(message: string, secrets: Iterable<string>): string {
  const text = message.slice(0, 4 * MAX_MESSAGE_LENGTH);
  const hidden = new Uint8Array(text.length);
  for (const secret of secrets) {
    if (secret.length < SHORTEST_SECRET) continue;
    const width = Math.min(secret.length, SHORTEST_FRAGMENT);
    for (const spelling of new Set([secret, encodeURIComponent(secret)])) {
      for (let start = 0; start + width <= text.length; start++) {
        if (spelling.includes(text.slice(start, start + width))) hidden.fill(1, start, start + width);
      }
    }
  }

  let shown = '';
  for (let index = 0; index < text.length; index++) {
    if (!hidden[index]) shown += text[index];
    else if (!hidden[index - 1]) shown += '[redacted]';
  }
  shown = printable(shown.replace(/\s+/g, ' ').trim());
  return shown.length > MAX_MESSAGE_LENGTH ? `${shown.slice(0, MAX_MESSAGE_LENGTH)}...` : shown;
}
