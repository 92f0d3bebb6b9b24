// What a sign-in link carries: an end, signed with the API's viewer token. Every replica can check it, nothing
// is stored, and it opens only the console. A new viewer token ends all links.
import { createHmac, timingSafeEqual } from 'node:crypto';

const signatureOf = (seconds: string, key: string) =>
  createHmac('sha256', key).update(`drover console until ${seconds}`).digest('hex');

export function consoleToken(key: string, until: number): string {
  const seconds = String(Math.ceil(until / 1000));
  return `${seconds}.${signatureOf(seconds, key)}`;
}

export function isConsoleToken(token: string, key: string, now: number): boolean {
  const [, seconds, signature] = /^(\d{1,12})\.([0-9a-f]{64})$/.exec(token) ?? [];
  if (!seconds || !signature || Number(seconds) * 1000 <= now) return false;
  return timingSafeEqual(Buffer.from(signature), Buffer.from(signatureOf(seconds, key)));
}
