import { createHash, timingSafeEqual } from 'node:crypto';
import type { User } from '../http/user.js';

const digest = (text: string) => createHash('sha256').update(text).digest();

/** Gives the function that reads an Authorization header. */
export function tokenReader(tokens: {
  admin: string;
  viewer: string;
}): (header?: string) => User | undefined {
  const known = (['admin', 'viewer'] as const).map((role) => ({ role, expected: digest(tokens[role]) }));
  return (header = '') => {
    const given = digest(/^bearer +(.+)$/i.exec(header)?.[1] ?? '');
    const role = known.find(({ expected }) => timingSafeEqual(given, expected))?.role;
    return role && { name: `drover-${role}`, role };
  };
}
