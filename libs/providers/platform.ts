// What the clouds' parts of an Infrastructure share.
import { z } from 'zod';
import { freeForm, requiredText } from '../schema/fields.js';

export function isEndpoint(text: string): boolean {
  if (!/^https?:\/\/\S+$/i.test(text) || !URL.canParse(text)) return false;
  const { username, password } = new URL(text);
  return username === '' && password === '';
}

export const NOT_AN_ENDPOINT = 'must be an http:// or https:// URL with no user name or password';

export const sharedStatusFields = {
  resourceTags: z.array(z.object({ key: requiredText, value: z.string().default('') })).optional(),
  ipFamily: z.enum(['IPv4', 'DualStackIPv4Primary', 'DualStackIPv6Primary']).optional(),
  cloudLoadBalancerConfig: freeForm.optional(),
};
